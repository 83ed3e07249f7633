; Positions, the assembler's own symbols, and functions in operands.
.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
rows = 3
.text
start:
    s_version UC_VERSION_GFX11 | UC_VERSION_W32_BIT
    s_mov_b32 s0, max(rows, 2) * alignto(rows, 4)
    s_mov_b32 s1, .amdgcn.gfx_generation_number
    s_mov_b64 [s2, s3], [exec_lo, exec_hi]
    s_mov_b32 s0, .amdgcn.next_free_sgpr
    s_endpgm
.org start + 64
    s_endpgm
.rodata
    .dc.b 1, 'a', '\n'
.org 8, 0xee
    .dc.w 2
. = . + 6
    .dc.l 3
    .dc.a start - start + 4
