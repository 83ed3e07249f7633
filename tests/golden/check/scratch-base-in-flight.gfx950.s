; Right result: one hazard. The scratch load reads flat_scratch and needs lgkmcnt(0).
rebase:
	s_load_dwordx2 flat_scratch, s[0:1], 0x0
	scratch_load_dword v1, off, s2
	s_endpgm
