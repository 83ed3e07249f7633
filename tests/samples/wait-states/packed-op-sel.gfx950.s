; Packed arithmetic with each op_sel that gfx950 may get wrong. The last result could take the registers of its
; second source, whose halves it reads crosswise.
.kernel packed
    .argument %x, global
    .input %i, local_id_x

    v_lshlrev_b32 %offset, 3, %i
    global_load_dwordx2 %a, %offset, %x
    global_load_dwordx2 %b, %offset, %x offset:2048
    v_pk_add_f32 %c, %a, %b op_sel:[0,1] neg_lo:[1,0]
    v_pk_fma_f32 %d, %a, %b, %c op_sel:[0,0,1] neg_hi:[0,1,0]
    v_pk_fma_f32 %e, %a, %d, %b op_sel:[1,1,0] op_sel_hi:[1,0,1]
    global_store_dwordx2 %offset, %e, %x
    s_endpgm
.end_kernel
