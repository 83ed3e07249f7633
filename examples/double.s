; Doubles one float for each work-item, in workgroups of 256. It has no waits: `gpu-passes compile` adds them.
;
;   gpu-passes compile examples/double.s -o double.hsaco --summary

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.text
.globl double
.type double, @function
.p2align 8
double:
    ; s[0:1] points to the arguments, s2 is the workgroup's id and v0 the work-item's.
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_lshl_add_u32 v0, s2, 8, v0
    v_lshlrev_b32 v0, 2, v0
    global_load_dword v1, v0, s[0:1]
    v_add_f32 v1, v1, v1
    global_store_dword v0, v1, s[0:1]
    s_endpgm
.size double, . - double

.rodata
.amdhsa_kernel double
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 8
    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
    .amdhsa_accum_offset 4
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx942
amdhsa.kernels:
  - .name: double
    .symbol: double.kd
    .args:
      - { .name: values, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 9
    .vgpr_count: 2
    .agpr_count: 0
    .max_flat_workgroup_size: 256
.end_amdgpu_metadata
