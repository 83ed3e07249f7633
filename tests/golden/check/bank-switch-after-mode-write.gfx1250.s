; Right result: a finding at s_set_vgpr_msb, which may be lost directly after a write of MODE.
rounded:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 16), 1
	s_set_vgpr_msb 1
	v_mov_b32 v0, v1
	s_endpgm
