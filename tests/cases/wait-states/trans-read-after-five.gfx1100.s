; expect: hazard
; Target: gfx1100. Right answer: one hazard. v_mul_f32 reads a transcendental result after
; 5 VALU instructions, and 6 are needed; s_nop does not count. The cure is
; s_waitcnt_depctr 0x0fff. llc 22 agrees.
trans_read_after_five:
	v_exp_f32_e32 v1, v0
	v_mov_b32_e32 v10, 0
	v_mov_b32_e32 v11, 0
	v_mov_b32_e32 v12, 0
	v_mov_b32_e32 v13, 0
	v_mov_b32_e32 v14, 0
	s_nop 7
	v_mul_f32_e32 v2, v1, v3
	s_endpgm
