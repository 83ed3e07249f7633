; Each line is tried on every target. Many are right only on some, and the last ones on none.

; The encoding is chosen by the operands, or by a suffix.
v_add_f32 v0, v1, v2
v_add_f32 v0, v1, s2
V_ADD_F32 v0 v1 v2
v_add_f32 v0, -v1, |v2|
v_add_f32 v0, neg(v1), -abs(v2) mul:2
v_add_f32_e64 v0, v1, v2 clamp div:2
v_add_f32 v0, v1, v2 quad_perm:[1,0,3,2]
v_add_f32 v0, v1, v2 row_shr:1 bound_ctrl:0
v_add_f32 v0, v1, v2 row_mirror row_mask:3
v_add_f32 v0, v1, v2 row_bcast:31
v_add_f32 v0, v1, v2 row_share:3
v_add_f32 v0, v1, v2 row_newbcast:3
v_add_f32 v0, v1, v2 dpp8:[7,6,5,4,3,2,1,0] fi:1
v_add_f32 v0, v1, v2 src0_sel:WORD_1
v_fma_f32_e64 v0, v1, v2, v3
v_cmp_eq_u32 vcc, v0, v1
v_cmp_eq_u32 vcc_lo, v0, v1
v_cmp_eq_u32 v0, v1
v_cmp_eq_u32 s[2:3], v0, v1
v_cmpx_eq_u32 v0, v1
v_cndmask_b32 v0, v1, v2
v_cndmask_b32 v0, v1, v2, vcc
v_cndmask_b32 v0, s1, v2, vcc
v_add_co_u32 v0, vcc, v1, v2
v_add_co_u32 v0, null, v1, v2
v_pk_add_f16 v0, v1, v2 op_sel:[1,0]
v_pk_fma_f16 v0, v1, v2, v3 op_sel_hi:[0,1,0] neg_lo:[0,0,1]
v_fma_mix_f32 v0, -v1, |v2|, v3 op_sel_hi:[1,0,0]
v_add_f16 v0, v1, v2

; Other names.
v_accvgpr_read v0, acc1
v_accvgpr_write a0, 1.0
v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0
v_mfma_f32_32x32x8bf16 a[0:15], v[0:1], v[2:3], a[0:15]
v_mfma_f32_16x16x4bf16 a[0:15], v[0:1], v[2:3], a[0:15]
ds_read_b32 v0, v1 offset:8
s_add_u32 s0, s1, s2
s_andn2_b32 s0, s1, s2
v_max_f32 v0, v1, v2
v_dual_max_f32 v0, v1, v2 :: v_dual_min_f32 v1, v2, v3
v_dual_mov_b32 v0, 0x1234 :: v_dual_fmaak_f32 v1, v2, v3, 0x1234
s_mov_b32 s0, scc
s_mov_b64 s[0:1], src_shared_base
s_mov_b32 s[2], ttmp[3:3]
s_mov_b64 s[ 2 + 2 : 5 ], exec

; Numbers.
v_mov_b32 v0, 0.5
v_mov_b32 v0, 0.15915494
v_mov_b32 v0, 1e-3
v_mov_b32 v0, -.25
v_mov_b32 v0, -0.0
v_mov_b32 v0, 0xffffffff
v_mov_b32 v0, 0xbf800000
v_mov_b32 v0, -17
v_mov_b32 v0, 0b101 + 010 * (1 << 4)
v_mov_b32 v0, 1 + 2 | 4
v_mov_b32 v0, ~0xff & 0xffff
v_mov_b32 v0, lit(1)
v_mov_b32 v0, 1e40
v_mov_b32 v0, 0x100000000
v_cvt_f32_f16 v0, 0.1
v_cvt_f32_f16 v0, 65504.0
v_cvt_f32_f16 v0, 65520.0
v_cvt_f32_f16 v0, 0x3c00
v_cvt_f32_f16 v0, 0xffff
v_cvt_f32_f16 v0, -100
v_cvt_f16_u16 v0, 0xffff
v_cvt_f16_u16 v0, -100
v_cvt_f16_u16 v0, 1.0
v_cvt_f32_f64 v0, 1.5
v_cvt_f32_f64 v0, 0x3ff80000
v_cvt_f32_f64 v0, 0x3ff00000
v_cvt_f32_f64 v0, 0x3ff0000000000000
v_cvt_f32_f64 v0, 0.15915494309189532
v_pk_mul_f16 v0, 2.0, v1
v_pk_mul_f16 v0, 0.3, v1
v_pk_add_u16 v0, 1.0, v1
v_pk_fmac_f16 v0, 1.0, v1
s_mov_b64 s[0:1], -17
s_mov_b64 s[0:1], 0xffffffff
s_mov_b64 s[0:1], 0x123456789
s_mov_b64 s[0:1], 1.0
s_movk_i32 s0, -1
s_movk_i32 s0, 0x8000
v_fmaak_f32 v0, v1, v2, 1.0
v_fmamk_f32 v0, 0x1234, 0x1234, v2
v_fma_f32 v0, 100, v1, 100
v_fma_f32 v0, -|1.0|, neg(2), v1

; Labels and symbols.
s_branch done
s_cbranch_scc1 .LBB0_1
s_branch -2
s_add_u32 s0, s0, table@rel32@lo+4
s_addc_u32 s1, s1, (.LBB0_1-.Lpost_getpc0)>>32
s_mov_b32 s0, "a b"@abs32@lo

; Memory.
s_load_dword s0, s[2:3]
s_load_dword s0, s[2:3], -4
s_load_dword s0, s[2:3], s4
s_load_dword s0, s[2:3], s4 offset:16 glc
s_buffer_load_dword s0, s[4:7], -4
global_load_dword v0, v[2:3], off offset:-2048
global_load_dword v0, v[2:3], off, offset:4096
global_load_dword v0, v2, s[0:1] glc slc
global_load_dword v0, v2, s[0:1] sc1 nt
global_load_dword v0, v2, s[0:1] th:TH_LOAD_BYPASS scope:SCOPE_SYS
global_load_dword v2, s[0:1] lds
global_atomic_add v0, v[2:3], v4, off
global_atomic_add v0, v[2:3], v4, off glc
global_atomic_add v0, v[2:3], v4, off sc0
global_atomic_add v0, v[2:3], v4, off th:TH_ATOMIC_RETURN
flat_load_dword v0, v[2:3] offset:-1
flat_load_dword v0, v[2:3] offset:2048
buffer_load_dword v0, v1, s[4:7], s0 offen offset:4095
buffer_load_dword v1, s[4:7], 0 offen lds
buffer_atomic_add v0, off, s[4:7], s0 glc
tbuffer_load_format_x v0, off, s[4:7], s0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]
tbuffer_load_format_x v0, off, s[4:7], s0 format:[BUF_FMT_32_FLOAT]
tbuffer_load_format_x v0, off, s[4:7], s0 format:22
ds_write2_b32 v0, v1, a2 offset1:1
ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST, 8, 3)
ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
ds_swizzle_b32 v0, v1 offset:swizzle(ROTATE, 1, 5)
image_load v[0:1], v[2:3], s[0:7] dmask:3 dim:2D
image_load v[0:1], [v2, v7], s[0:7] dmask:3 dim:SQ_RSRC_IMG_2D
image_load v[0:2], v[2:3], s[0:7] dmask:3 dim:2D
exp pos0 v0, off, v2, off done
exp mrt0 v0, v0, v1, v1 compr vm

; Named numbers.
s_waitcnt 0
s_waitcnt vmcnt(17) & lgkmcnt(3)
s_waitcnt vmcnt_sat(99), expcnt(1)
s_waitcnt lgkmcnt(16)
s_waitcnt_depctr depctr_va_vdst(0) depctr_sa_sdst(0)
s_waitcnt_depctr 0xfffe
s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_2) | instid1(SALU_CYCLE_1)
s_getreg_b32 s0, hwreg(HW_REG_MODE)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID, 8, 4)
s_setreg_imm32_b32 hwreg(1, 25, 1), 1
s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)
s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)
s_set_gpr_idx_on s0, gpr_idx(SRC0,DST)
s_endpgm 1

; Mistakes.
v_frobnicate v0
v_mov_b32 v0
v_mov_b32 v0, v1, v2
v_mov_b32 s0, v1
v_mov_b32 v256, v1
v_mov_b32 v0, v[1:2]
v_mov_b32 v0, (1
v_add_f32 v0, s1, s2 clamp clamp
v_fma_f32 v0, s1, s2, s3
v_fma_f32 v0, 100, v1, 101
v_and_b32_e32 v0, -v1, v2
s_mov_b64 s[1:2], 0
s_mov_b32 s106, 0
ds_read_b32 v0, v1 offset:65536
ds_read_b64 v[1:2], v0
v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v0, v2
v_dual_add_f32 v0, v4, v2 :: v_dual_add_f32 v1, v8, v3

; Lists of single registers, the other form of hwreg, and expressions.
s_mov_b64 [s0, s1], [s2,s3]
s_mov_b64 [exec_lo,exec_hi], [vcc_lo, vcc_hi]
s_mov_b32 [s0], 1
s_mov_b32 [[s0]], 1
s_mov_b64 [ttmp0,ttmp1], 1
s_mov_b64 [s[0],s[1]], 1
s_mov_b64 [s0,s2], 1
s_mov_b64 [s1,s2], 1
s_mov_b64 [s0,v1], 1
s_load_dwordx4 [s[0:1],s[2:3]], s[0:1], 0
v_add_f64 [v0,v1], -[v2,v3], |[v4,v5]|
image_load v[0:3], [v4], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_1D
image_load [v0,v1,v2,v3], [v4,v5], [s0,s1,s2,s3,s4,s5,s6,s7] dmask:0xf dim:SQ_RSRC_IMG_2D
image_load v[0:3], [[v4],[v6]], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D
s_getreg_b32 s0, {id: 1, offset: 2, size: 3}
s_getreg_b32 s0, {size: 3, id: 1}
s_getreg_b32 s0, {id: 1}
s_getreg_b32 s0, {id: 1, id: 2}
s_mov_b32 s0, max(1, 2, -3)
s_mov_b32 s0, or(1, 4) + alignto(5, 4)
s_mov_b32 s0, 'a'
s_mov_b32 s0, '\n'
s_mov_b32 s0, 10ULL
s_mov_b32 s0, 1 ! 2
s_mov_b32 s0, 1 <> 2
s_mov_b32 s0, - 1
s_mov_b32 s0, 08
v_add_f32 v0, - 1.0, v1
v_add_f32 v0, .5, v1
