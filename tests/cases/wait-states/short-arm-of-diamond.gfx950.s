; expect: hazard
; Target: gfx950. Right answer: one hazard. The load reads s4, which a VALU wrote, and
; needs 5 wait states. The long arm has 5; the taken branch leaves 2, so 3 are missing.
; From the manual. llc 22 asks for 5 in straight code, but misses the short arm here.
short_arm_of_diamond:
	v_readfirstlane_b32 s4, v1
	s_cbranch_scc1 .Lshort
	s_mov_b32 s8, 1
	s_mov_b32 s9, 2
	s_mov_b32 s10, 3
	s_branch .Ljoin
.Lshort:
	s_mov_b32 s8, 0
.Ljoin:
	global_load_dword v2, v0, s[4:5]
	s_waitcnt vmcnt(0)
	s_endpgm
