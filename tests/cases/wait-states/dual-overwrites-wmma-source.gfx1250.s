; expect: hazard
; Target: gfx1250. Right answer: one hazard. The second half of the dual move overwrites
; v41, part of matrix A, after 3 vector instructions; 4 are needed. llc 22 adds the fourth
; before a plain v_mov_b32, but overlooks what a dual instruction writes. LLVM main has
; the fix.
dual_overwrites_wmma_source:
	v_wmma_f32_16x16x32_f16 v[8:15], v[40:47], v[48:55], v[8:15]
	v_nop
	v_nop
	v_nop
	v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v41, v3
	s_endpgm
