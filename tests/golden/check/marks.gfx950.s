; A copy into LDS is checked only where a comment says what is meant.
one_too_weak:
	buffer_load_dword v0, s[0:3], 0 offen lds
	; asyncmark
	global_load_lds_dword v[2:3], off
	; asyncmark
	; wait_asyncmark(1)
	s_waitcnt vmcnt(2)
	ds_read_b32 v1, v0
	s_endpgm
no_comment:
	buffer_load_dword v0, s[0:3], 0 offen lds
	ds_read_b32 v1, v0
	s_endpgm
