; Line tables and frames in two sections, and references in 64-bit literals.
.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
.file 1 "/source/first.hip"
.file 2 "include" "second.h"
.cfi_sections .debug_frame

.text
.globl first
.type first, @function
first:
    .cfi_startproc
    .cfi_undefined 16
    .loc 1 10 3 prologue_end
    s_get_pc_i64 s[0:1]
    .loc 2 4000 0 is_stmt 0 discriminator 300
    s_add_nc_u64 s[0:1], s[0:1], second@rel64+4
    .cfi_escape 0x0c, 0x40, 0x08
    .loc 1 9 1
    .loc 1 7 200 is_stmt 1
    s_add_nc_u64 s[0:1], s[0:1], first@gotpcrel+4
    .p2align 8
    .loc 1 8 2 epilogue_begin
    s_endpgm
    .cfi_endproc

.section .text.second, "ax", @progbits
.p2align 2
.type second, @function
second:
    .loc 2 1 1
    s_endpgm
