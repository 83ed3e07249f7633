; The banks that an instruction needs can be seen in LLVM's comments, and where another function starts.
switched_too_late:
	v_mov_b32 v0 /*v256*/, 0
	s_set_vgpr_msb 0x40
	v_mov_b32 v1 /*v257*/, 0
	v_mov_b32 v2, 0
	s_endpgm
not_switched_back:
	s_set_vgpr_msb 0x40
	s_swap_pc_i64 s[30:31], s[0:1]
	s_endpgm
