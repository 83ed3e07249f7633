; v_movreld writes at its index, and v_movrels reads there.
writes:
	global_load_b32 v9, v0, s[0:1]
	s_mov_b32 m0, 1
	v_movreld_b32 v8, v1
	s_endpgm
bounded_by_a_branch:
	global_load_b32 v12, v0, s[0:1]
	s_cmp_lt_u32 s4, 4
	s_cbranch_scc0 .Lend
	s_mov_b32 m0, s4
	v_movrels_b32 v1, v8
.Lend:
	s_endpgm
bounded_by_a_loop:
	s_mov_b32 s4, 0
1:	global_load_b32 v16, v0, s[0:1]
	s_mov_b32 m0, s4
	v_movrels_b32 v1, v8
	v_movrels_b32 v1, v9
	s_wait_loadcnt 0
	s_add_co_i32 s4, s4, 1
	s_cmp_lg_u32 s4, 8
	s_cbranch_scc1 1b
	s_endpgm
scalar:
	s_load_b32 s9, s[0:1], 0
	s_mov_b32 m0, s4
	s_movrels_b32 s2, s10
	s_movrels_b32 s2, s8
	s_endpgm
