// A kernel as a person writes it: with names for registers, numbered labels and no optional directive.
.amdgcn_target "amdgcn-amd-amdhsa--gfx1201"

.set POINTER, 2
.set VALUE, 4
STRIDE = 4 * 32

.text
.globl scale
.type scale, @function
.p2align 8
scale:
    s_load_b64 s[POINTER:POINTER+1], s[0:1], 0
    v_lshlrev_b32 v0, 2, v0
    s_mov_b32 s4, 3
    s_getpc_b64 s[6:7]
    s_add_co_u32 s6, s6, factor@rel32@lo+4
    s_add_co_ci_u32 s7, s7, factor@rel32@hi+12
    s_load_b32 s5, s[6:7], 0
    s_mov_b32 s7, 2f - 1f
    s_wait_kmcnt 0
.p2align 6
1:  global_load_b32 v[VALUE], v0, s[POINTER:POINTER+1] offset:STRIDE /* a comment
    of two lines */
    s_wait_loadcnt 0
    V_MUL_F32 v[VALUE+1], s5, v[VALUE]
    global_store_b32 v0, v[VALUE+1], s[POINTER:POINTER+1] offset:-STRIDE
    s_wait_alu 0xfffe
    s_sub_co_u32 s4, s4, 1
    s_cbranch_scc1 2f
    s_branch 1b
2:  s_endpgm
.size scale, . - scale

.section .rodata, #alloc
factor: .float 0.5
.p2align 6
.amdhsa_kernel scale
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 8
    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.printf: ['1:1:4:%d\n']
amdhsa.kernels:
  - .name: scale
    .symbol: scale.kd
    .args:
      - { .name: !str 12, .offset: 0x0, .size: 8, .value_kind: global_buffer, .address_space: global, .is_const: false }
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 8
    .vgpr_count: 6
    .max_flat_workgroup_size: 32
.end_amdgpu_metadata
