; An index reaches from the operand's own register upwards, and only for the operands that the mode chooses.
below_the_base:
	ds_read_b32 v7, v0
	s_set_gpr_idx_on s4, gpr_idx(SRC0)
	v_mov_b32 v1, v8
	s_set_gpr_idx_off
	s_endpgm
other_operand:
	ds_read_b32 v9, v0
	s_set_gpr_idx_on s4, gpr_idx(DST)
	v_mov_b32 v20, v8
	s_set_gpr_idx_off
	s_endpgm
beyond_the_mask:
	ds_read_b32 v12, v0
	s_and_b32 s4, s4, 3
	s_set_gpr_idx_on s4, gpr_idx(SRC0)
	v_mov_b32 v1, v8
	s_set_gpr_idx_off
	s_endpgm
within_the_mask:
	ds_read_b32 v11, v0
	s_and_b32 s4, s4, 3
	s_set_gpr_idx_on s4, gpr_idx(SRC0)
	v_mov_b32 v1, v8
	s_set_gpr_idx_off
	s_endpgm
constant_index:
	ds_read_b32 v10, v0
	ds_read_b32 v8, v0
	s_set_gpr_idx_on 2, gpr_idx(SRC0)
	v_mov_b32 v1, v8
	s_set_gpr_idx_off
	s_endpgm
by_the_number_of_the_wave:
	v_lshrrev_b32 v2, 6, v0
	ds_read_b32 v12, v0
	v_readfirstlane_b32 s4, v2
	s_set_gpr_idx_on s4, gpr_idx(SRC0)
	v_mov_b32 v1, v8
	v_mov_b32 v1, v9
	s_set_gpr_idx_off
	s_endpgm
.amdhsa_kernel by_the_number_of_the_wave
	.amdhsa_next_free_vgpr 16
	.amdhsa_next_free_sgpr 8
	.amdhsa_accum_offset 16
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.kernels:
  - .symbol: by_the_number_of_the_wave.kd
    .max_flat_workgroup_size: 256
.end_amdgpu_metadata
