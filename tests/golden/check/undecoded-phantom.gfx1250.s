; The three words are one tensor_load_to_lds s[8:11], s[12:19], with its unused fields 0 as in AMD's shipped kernels.
; Right result: clean, or at worst one not-analysed.
.text
.globl k
.type k,@function
k:
  ds_load_b32 v6, v0
  .long 0xd0310000, 0x00000000, 0x7c7c0c08
  s_wait_tensorcnt 0
  s_wait_dscnt 0
  s_endpgm
