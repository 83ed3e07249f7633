; Right result: clean. This is how llc writes a tail call to a function of default visibility, and findings.md says
; that such tail calls are analysed.
	.type forward,@function
forward:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, worker@gotpcrel32@lo+4
	s_addc_u32 s1, s1, worker@gotpcrel32@hi+12
	s_load_dwordx2 s[0:1], s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_setpc_b64 s[0:1]
