; Expressions, symbols, sections and every kind of data. The result must equal that of llvm-mc and ld.lld.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"
.amdhsa_code_object_version 5

.rodata
precedence:
    .quad 1+2*3, 1|2+4, 1<<2+1, 2+3&1, 1 ^ 3 & 2, 1||0&&0, 1+1==2
    .quad 1<2, 2<>2, 1&&2, !0, ~5, -8>>1, -7/2, -7%2, 5!1, 'a', '\n', 010, 0b101, 0xffffffffffffffff, 5U
functions:
    .quad max(1, -4, 3), or(1, 4, 16), alignto(13, 8), extrasgprs(1, 0, 0), totalnumvgprs(5, 13), totalnumvgprs(0, 13)
    .quad occupancy(8, 8, 512, 8, 8, 101, 65), occupancy(10, 4, 256, 8, 10, 85, 0), occupancy(16, 8, 1536, 9, 16, 106, 200)

; A use before the first definition takes that one, and a later use takes the latest.
    .long x
.set x, 1
    .long x
x = x + 1
    .long x
.equ y, z + 1
.set z, 5
.set z, 6
    .long y, z, end - precedence, 2f - 1f, 3f - .
1:  .byte 1, -1, 255
    .short 2, -2
2:  .ascii "a;b//c\t\"\\\101\x42", "d"
3:  .asciz "e"
    .float 1.5, -0.1
    .double 1e-3
    .uleb128 624485, 2b - 1b
    .sleb128 -123456, 63, 64
    .fill 2, 3, 0x11223344
    .zero 3
    .space 2, 7
    .balign 8, 0xee
    .byte 1
    .p2align 6, 0, 4
    .byte 2
    .p2alignw 3, 0x1234
end:

.pushsection .data.rel.ro, "aw", @progbits
.p2align 3
.globl pointers
.type pointers, @object
pointers:
    .quad functions + 8, "odd name", outside - 4, alias
    .long end - .
.size pointers, . - pointers
.popsection
    .byte 9

.data
.protected "odd name"
.globl "odd name"
"odd name":
    .long 3
.weak alias
.set alias, pointers

.section table, "a"
    .long 4
.previous
    .long 5

.bss
    .zero 5000
.local counter
.comm counter, 4, 4

.text
    s_endpgm
