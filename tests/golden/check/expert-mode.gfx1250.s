; With the interlocks off, memory and the ALU wait for each other. A wide WMMA keeps its place on va_vdst.
interlocked:
	v_mov_b32 v1, 0
	ds_store_b32 v0, v1
	v_mov_b32 v1, 1
	s_endpgm
expert:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
	v_mov_b32 v1, 0
	ds_store_b32 v0, v1
	v_mov_b32 v1, 1
	s_endpgm
wide_matrix:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
	v_mov_b32 v1, 0
	v_wmma_f32_16x16x32_f16 v[8:15], v[16:23], v[24:31], v[8:15]
	s_wait_alu depctr_va_vdst(1)
	ds_store_b32 v0, v1
	s_endpgm
transcendental:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
	v_mov_b32 v1, 0
	v_exp_f32 v2, v3
	s_wait_alu depctr_va_vdst(1)
	ds_store_b32 v0, v1
	s_endpgm
a_finished_load_has_read_its_sources:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
	global_store_b32 v0, v1, s[0:1]
	global_load_b32 v2, v3, s[0:1]
	s_wait_loadcnt 0x0
	v_mov_b32 v3, 0
	s_endpgm
