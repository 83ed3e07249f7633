; expect: clean
; Target: gfx1250. Right answer: no hazard. Only the destination bank is 1, so v_exp_f32
; writes v257, while v_mul_f32 reads v1 and writes v258. llc 22 agrees.
trans_result_in_other_bank:
	s_set_vgpr_msb 0x40
	v_exp_f32_e32 v1, v0
	v_mul_f32_e32 v2, v1, v3
	s_set_vgpr_msb 0x4000
	s_endpgm
