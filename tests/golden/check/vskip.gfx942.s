; A store that s_setvskip may skip raises no counter, so a wait must not count on it.
counts_on_a_skipped_store:
	global_load_dword v1, v0, s[0:1]
	s_setvskip s2, 0
	global_store_dword v0, v2, s[0:1]
	s_setvskip 0, 0
	s_waitcnt vmcnt(1)
	v_not_b32 v3, v1
	s_endpgm
counts_on_a_store_that_runs:
	global_load_dword v1, v0, s[0:1]
	s_setvskip 2, 0
	global_store_dword v0, v2, s[0:1]
	s_waitcnt vmcnt(1)
	v_not_b32 v3, v1
	s_endpgm
skipped_together:
	s_setvskip s2, 0
	global_load_dword v1, v0, s[0:1]
	s_add_u32 s3, s3, 1
	global_load_dword v2, v0, s[0:1]
	s_setvskip 0, 0
	s_waitcnt vmcnt(1)
	v_not_b32 v3, v1
	s_endpgm
