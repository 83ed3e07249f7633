; Registers that the text does not name, both halves of a dual instruction, and atomics that return a value.
select_by_vcc:
	s_load_b32 vcc_lo, s[0:1], 0x0
	v_cndmask_b32 v0, v1, v2
	s_endpgm
accumulator:
	global_load_b32 v1, v0, s[0:1]
	v_fmac_f32 v1, v2, v3
	s_endpgm
second_half_of_dual:
	global_load_b32 v5, v0, s[0:1]
	ds_load_b32 v6, v0
	v_dual_mov_b32 v2, v4 :: v_dual_add_f32 v3, v6, v5
	s_endpgm
atomics:
	global_atomic_add_u32 v1, v0, v2, s[0:1] th:TH_ATOMIC_RETURN
	buffer_atomic_add_u32 v3, v0, s[4:7], null offen
	v_not_b32 v4, v3
	v_not_b32 v4, v1
	s_endpgm
sixteen_bit_load:
	ds_load_u16_d16_hi v1, v0
	v_add_f16 v2, v1, v3
	s_endpgm
count_too_large:
	s_wait_loadcnt 200
	s_endpgm
