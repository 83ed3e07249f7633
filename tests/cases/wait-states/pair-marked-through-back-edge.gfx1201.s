; expect: hazard
; Target: gfx1201. Right answer: one hazard. The VALU read of s7 marks the pair s[6:7].
; From the second trip on, s_add_co_i32 reads s6 after a SALU write and needs s_wait_alu
; depctr_sa_sdst(0) before it. From the manual; llc 22 agrees.
pair_marked_through_back_edge:
.Lloop:
	s_lshl_b32 s6, s2, 1
	s_add_co_i32 s2, s6, 1
	s_wait_alu 0xfffe
	v_add_nc_u32_e32 v0, s7, v0
	s_cmp_lt_u32 s2, s3
	s_cbranch_scc1 .Lloop
	s_endpgm
