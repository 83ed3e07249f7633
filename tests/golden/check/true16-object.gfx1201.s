; Right result: clean. `llvm-objdump-22 -d --mattr=+real-true16` decodes it. AMD clang 23 emits such code by default.
.text
.globl k
.type k,@function
k:
  v_mov_b16_e32 v1.l, 0
  v_mov_b16_e32 v1.h, v2.l
  global_store_b32 v0, v1, s[0:1]
  s_endpgm
