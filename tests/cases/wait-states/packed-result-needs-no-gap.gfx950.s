; expect: clean
; Target: gfx950. Right answer: no hazard. Only a result that op_sel or SDWA shifts within
; its register needs a wait state, and a packed operation writes whole registers. From the
; manual; LLVM main agrees. llc 22 inserts a needless s_nop 0, because it takes op_sel_hi
; for a destination select.
packed_result_needs_no_gap:
	v_pk_mul_f32 v[4:5], v[0:1], v[2:3]
	v_add_f32_e32 v6, v4, v5
	s_endpgm
