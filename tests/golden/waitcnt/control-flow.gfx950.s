; Hazards that only a back edge or one arm brings, in a loop with two entries too.
back_edge:
1:	v_not_b32 v2, v1
	global_load_dword v1, v0, s[0:1]
	s_cbranch_scc1 1b
	s_endpgm
short_arm:
	global_load_dword v1, v0, s[0:1]
	s_cbranch_execz .Ljoin
	global_load_dword v2, v0, s[0:1]
.Ljoin:
	s_waitcnt vmcnt(1)
	v_not_b32 v3, v1
	s_endpgm
irreducible:
	s_cbranch_scc0 .Lsecond
.Lfirst:
	v_not_b32 v2, v1
.Lsecond:
	ds_read_b32 v1, v0
	s_cbranch_scc1 .Lfirst
	s_endpgm
callee:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	global_load_dword v0, v[0:1], off
	s_setpc_b64 s[30:31]
stale_vccz:
	s_mov_b32 vcc_lo, s0
	s_cbranch_vccz .Lend
.Lend:
	s_endpgm
