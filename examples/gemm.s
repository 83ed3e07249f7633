; C = A * B for row-major matrices of floats, in the text form: it names no register, and has no wait and no s_nop.
; A is m by k and B is k by n, all multiples of 32. Launch n / 32 by m / 32 workgroups of 256 work-items.
;
;   gpu-passes compile examples/gemm.s --target gfx950 -o gemm.hsaco --summary      (or gfx942)

TILE = 32               ; A workgroup computes a tile of C, and each of its four waves a quarter of that.
ROW = TILE * 4 + 16     ; The bytes of a row in LDS, padded against bank conflicts.

.kernel gemm
    .workgroup_size 256
    .argument %a, global
    .argument %b, global
    .argument %c, global
    .argument %n, 4
    .argument %k, 4
    .input %item, local_id_x
    .input %group_x, group_id_x
    .input %group_y, group_id_y
    .lds A_TILE, TILE * ROW
    .lds B_TILE, TILE * ROW

    s_mul_i32 %left, %group_x, TILE
    s_mul_i32 %top, %group_y, TILE

    ; Each work-item carries four floats of each tile from global memory to LDS.
    v_lshrrev_b32 %row, 3, %item
    v_and_b32 %column, 7, %item
    v_lshlrev_b32 %column, 2, %column
    v_mul_u32_u24 %to_lds, ROW, %row
    v_lshl_add_u32 %to_lds, %column, 2, %to_lds
    v_add_u32 %from_a, %top, %row
    v_mul_lo_u32 %from_a, %from_a, %k
    v_add_lshl_u32 %from_a, %from_a, %column, 2
    v_mul_lo_u32 %from_b, %row, %n
    v_add_u32 %from_b, %left, %from_b
    v_add_lshl_u32 %from_b, %from_b, %column, 2
    s_mul_i32 %b_step, %n, TILE * 4

    ; The matrix instruction takes A[i][j] and B[j][i] from the lane 16 * j + i.
    v_and_b32 %i, 15, %item
    v_bfe_u32 %j, %item, 4, 2
    v_bfe_u32 %wave_top, %item, 7, 1
    v_lshlrev_b32 %wave_top, 4, %wave_top
    v_bfe_u32 %x, %item, 6, 1
    v_lshl_add_u32 %x, %x, 4, %i
    v_add_u32 %first_a, %wave_top, %i
    v_mul_u32_u24 %first_a, ROW, %first_a
    v_lshl_add_u32 %first_a, %j, 2, %first_a
    v_mul_u32_u24 %first_b, ROW, %j
    v_lshl_add_u32 %first_b, %x, 2, %first_b

    .vgpr %acc, 4
    v_mov_b64 %acc[0:1], 0
    v_mov_b64 %acc[2:3], 0

next_tile:
    global_load_dwordx4 %a_part, %from_a, %a
    global_load_dwordx4 %b_part, %from_b, %b
    v_add_u32 %from_a, TILE * 4, %from_a
    v_add_u32 %from_b, %b_step, %from_b
    ds_write_b128 %to_lds, %a_part offset:A_TILE
    ds_write_b128 %to_lds, %b_part offset:B_TILE
    barrier

    copy %at_a, %first_a
    copy %at_b, %first_b
    s_mov_b32 %steps, TILE / 8
next_step:
    ds_read_b32 %a0, %at_a offset:A_TILE
    ds_read_b32 %b0, %at_b offset:B_TILE
    ds_read_b32 %a1, %at_a offset:A_TILE + 4 * 4
    ds_read_b32 %b1, %at_b offset:B_TILE + 4 * ROW
    v_add_u32 %at_a, 8 * 4, %at_a
    v_add_u32 %at_b, 8 * ROW, %at_b
    v_mfma_f32_16x16x4_f32 %acc, %a0, %b0, %acc
    v_mfma_f32_16x16x4_f32 %acc, %a1, %b1, %acc
    s_sub_u32 %steps, %steps, 1
    s_cmp_lg_u32 %steps, 0
    s_cbranch_scc1 next_step

    barrier
    s_sub_u32 %k, %k, TILE
    s_cmp_lg_u32 %k, 0
    s_cbranch_scc1 next_tile

    ; Each lane has four rows of one column of C.
    v_lshl_add_u32 %to_c, %j, 2, %wave_top
    v_add_u32 %to_c, %top, %to_c
    v_mul_lo_u32 %to_c, %to_c, %n
    v_add_u32 %to_c, %left, %to_c
    v_add_lshl_u32 %to_c, %to_c, %x, 2
    global_store_dword %to_c, %acc[0], %c
    v_lshl_add_u32 %to_c, %n, 2, %to_c
    global_store_dword %to_c, %acc[1], %c
    v_lshl_add_u32 %to_c, %n, 2, %to_c
    global_store_dword %to_c, %acc[2], %c
    v_lshl_add_u32 %to_c, %n, 2, %to_c
    global_store_dword %to_c, %acc[3], %c
    s_endpgm
.end_kernel
