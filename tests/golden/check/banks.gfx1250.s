; A register's real number depends on the bank of its operand, which is carried along edges. Comments lie.
other_bank_is_clean:
	s_set_vgpr_msb 0x40
	global_load_b32 v1 /*v1*/, v0, s[0:1]
	v_not_b32 v2, v1
	s_endpgm
same_bank:
	s_set_vgpr_msb 0x40
	global_load_b32 v1, v0, s[0:1]
	s_set_vgpr_msb 0x4001
	s_branch .Luse
.Luse:
	v_not_b32 v2, v1
	s_endpgm
paths_disagree:
	s_cbranch_scc1 .Ljoin
	s_set_vgpr_msb 0x1
.Ljoin:
	v_not_b32 v2, v1
	s_endpgm
replay:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	global_store_b32 v0, v1, s[0:1]
	v_mov_b32 v1, 0
	s_endpgm
a_switch_of_banks_ends_replay:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	global_store_b32 v0, v1, s[0:1]
	s_set_vgpr_msb 0x4
	v_mov_b32 v1, 0
	s_endpgm
a_load_over_a_held_register_releases_nothing:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	global_store_b32 v[0:1], v3, off
	global_load_b32 v0, v5, s[0:1]
	v_mov_b32 v1, 0
	s_endpgm
