; A wait moves in front of a clause, which is split only if one member needs another. Old waits stay.
in_front:
	ds_load_b32 v1, v0
	s_clause 0x1
	global_load_b32 v2, v0, s[0:1]
	global_load_b32 v3, v1, s[0:1]
	s_wait_kmcnt 0x0
	s_wait_loadcnt 0x1
	v_not_b32 v4, v3
	s_endpgm
split:
	s_clause 0x3
	global_load_b32 v1, v0, s[0:1]
	global_load_b32 v2, v0, s[0:1]
	global_load_b32 v3, v1, s[0:1]
	global_load_b32 v4, v0, s[0:1]
	s_endpgm
clause_at_the_top_of_a_loop:
	s_nop 0
.Lloop:	s_clause 0x1
	global_load_b32 v2, v0, s[0:1]
	global_store_b32 v0, v1, s[0:1]
	ds_load_b32 v1, v0
	s_wait_loadcnt 0x0
	s_cbranch_scc1 .Lloop
	s_endpgm
