f0:
	v_add_f32 v3, s0, v1 ; a comment
	s_wait_loadcnt 1
	s_setreg_imm32_b32 hwreg(26, 0, 2), 1
	s_clause 0x2
	s_load_b32 s0, s[0:1], 0
	s_load_b32 s0, s[2:3], 0
	s_load_b32 s0, s[4:5], 0
	s_endpgm
	v_add_f32 v3, s0, v1 ; a comment
	s_cbranch_scc1 .L3
	s_endpgm
	s_clause 0x2
	s_load_b32 s0, s[0:1], 0
	s_load_b32 s3, s[2:3], 0
	s_load_b32 s1, s[4:5], 0
	scratch_store_b32 off, v2, off
	ds_load_b32 v0, v0
	s_nop 1
	s_wait_loadcnt 3
	global_load_b32 v3, v1, s[0:1]
	s_cbranch_vccz .L3
	scratch_store_b32 off, v0, off
	v_add_f32 v0, s2, v2 ; a comment
	ds_load_b32 v1, v3
	s_mov_b32 s1, s2
	s_nop 2
	s_endpgm
	global_load_b32 v2, v2, s[0:1]
	s_getpc_b64 s[2:3]
	s_delay_alu instid0(VALU_DEP_1)
	s_mov_b32 s3, s2
	s_clause 0x2
	s_load_b32 s1, s[0:1], 0
	s_load_b32 s2, s[2:3], 0
	s_load_b32 s1, s[4:5], 0
	s_swappc_b64 s[30:31], s[2:3]
	s_mov_b32 s3, s3
	s_cbranch_scc1 .L1
	v_add_f32 v2, s0, v2 ; a comment
	s_branch .L3
	s_nop 3
	s_branch .L3
	s_branch .L3
	s_branch .L3
	s_branch .L3
	s_branch .L3
	s_branch .L3
	s_branch .L3
	s_delay_alu instid0(VALU_DEP_1)
	s_mov_b32 s1, s2
	s_cbranch_vccz .L0
	s_add_u32 s2, s2, f1@rel32@lo+4
	s_add_u32 s2, s2, f1@rel32@lo+4
	scratch_store_b32 off, v3, off
	ds_load_b32 v0, v1
	s_cbranch_vccz .L3
	s_branch .L1
	s_mov_b32 s3, s3
.L0:	s_cbranch_vccz .L3
.L1:	s_cbranch_vccz .L3
.L2:	s_cbranch_vccz .L3
.L3:	s_cbranch_vccz .L3
	s_clause 0x2
	s_load_b32 s1, s[0:1], 0
	s_load_b32 s0, s[2:3], 0
	s_load_b32 s1, s[4:5], 0
	scratch_store_b32 off, v0, off
	v_add_f32 v0, s0, v1 ; a comment
	v_add_f32 v1, s0, v1 ; a comment
	v_add_f32 v3, s1, v1 ; a comment
	s_wait_loadcnt 0
	s_getpc_b64 s[2:3]
	ds_load_b32 v2, v0
	s_endpgm
	s_nop 3
	s_swappc_b64 s[30:31], s[2:3]
	v_add_f32 v3, s0, v0 ; a comment
	s_endpgm
	s_clause 0x2
	s_load_b32 s2, s[0:1], 0
	s_load_b32 s0, s[2:3], 0
	s_load_b32 s1, s[4:5], 0
	v_add_f32 v3, s1, v0 ; a comment
	s_endpgm
	v_add_f32 v3, s1, v1 ; a comment
	s_mov_b32 vcc_lo, s0
	; wait_asyncmark(1)
	s_endpgm
	s_load_b32 s3, s[0:1], 0
	v_add_f32 v1, s0, v3 ; a comment
	v_add_f32 v0, s0, v1 ; a comment
	s_cbranch_scc1 .L1
	v_add_f32 v3, s2, v0 ; a comment
	s_setreg_imm32_b32 hwreg(26, 0, 2), 1
	s_mov_b32 s2, s0
	s_delay_alu instid0(VALU_DEP_1)
	s_wait_loadcnt 2
	s_add_u32 s2, s2, f1@rel32@lo+4
	scratch_store_b32 off, v0, off
	s_endpgm
	s_clause 0x2
	s_load_b32 s0, s[0:1], 0
	s_load_b32 s3, s[2:3], 0
	s_load_b32 s3, s[4:5], 0
	; wait_asyncmark(1)
	s_cbranch_vccz .L2
	s_add_u32 s2, s2, f1@rel32@lo+4
	s_setreg_imm32_b32 hwreg(26, 0, 2), 3
	global_store_b32 v3, v2, s[0:1]
	s_mov_b32 s2, s1
	s_clause 0x1
	global_load_b32 v3, v1, s[0:1]
	global_load_b32 v3, v0, s[0:1]
	v_add_f32 v0, s2, v1 ; a comment
	s_cbranch_vccz .L3
	s_mov_b32 s3, s0
	ds_load_b32 v2, v1
	s_mov_b32 s2, s3
	s_load_b32 s0, s[0:1], 0
	s_setreg_imm32_b32 hwreg(26, 0, 2), 0
	; asyncmark
	v_add_f32 v2, s1, v2 ; a comment
	s_getpc_b64 s[2:3]
	s_setreg_imm32_b32 hwreg(26, 0, 2), 3
	global_store_b32 v3, v3, s[0:1]
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L3
	s_cbranch_vccz .L0
	s_nop 2
	s_cbranch_vccz .L2
	s_add_u32 s2, s2, f1@rel32@lo+4
	global_load_b32 v0, v3, s[0:1]
	scratch_store_b32 off, v3, off
	v_add_f32 v0, s0, v2 ; a comment
	s_getpc_b64 s[2:3]
	s_setreg_imm32_b32 hwreg(26, 0, 2), 3
	scratch_store_b32 off, v2, off
	s_wait_dscnt 0
	s_add_u32 s2, s2, f1@rel32@lo+4
	s_delay_alu instid0(VALU_DEP_1)
	s_mov_b32 s1, s0
	s_cbranch_vccz .L0
	s_add_u32 s2, s2, f1@rel32@lo+4
	s_add_u32 s2, s2, f0@rel32@lo+4
	s_endpgm
