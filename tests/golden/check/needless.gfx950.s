# needless: yes
too_strong:
	global_load_dword v1, v0, s[0:1]
	global_load_dword v2, v0, s[0:1]
	s_waitcnt vmcnt(0) lgkmcnt(0)
	v_not_b32 v3, v1
	s_waitcnt vmcnt(0)
	v_not_b32 v3, v2
	s_endpgm
twice:
	ds_read_b32 v1, v0
	s_waitcnt lgkmcnt(0)
	s_waitcnt lgkmcnt(0)
	v_not_b32 v3, v1
	s_endpgm
needed_round_the_loop:
1:	v_not_b32 v3, v1
	global_load_dword v1, v0, s[0:1]
	s_waitcnt vmcnt(0)
	s_cbranch_scc1 1b
	s_endpgm
may_be_a_fence:
	global_store_dword v0, v1, s[0:1]
	s_waitcnt vmcnt(0)
	s_barrier
	buffer_load_dword v0, s[4:7], 0 offen lds
	s_waitcnt vmcnt(0)
	ds_read_b32 v1, v0
	s_endpgm
callee:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	global_load_dword v0, v[0:1], off
	s_waitcnt vmcnt(0)
	s_setpc_b64 s[30:31]
padding:
	v_exp_f32 v1, v0
	s_nop 3
	v_mul_f32 v2, v1, v1
	s_nop 0
	s_endpgm
