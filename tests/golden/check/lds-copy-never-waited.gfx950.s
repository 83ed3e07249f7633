; Right result: a warning. No wait on vmcnt lies between the only copy into LDS and the read.
k:
  s_mov_b32 m0, 0
  s_nop 0
  buffer_load_dwordx4 v0, s[4:7], 0 offen lds
  s_barrier
  ds_read_b128 v[4:7], v1
  s_waitcnt lgkmcnt(0)
  global_store_dwordx4 v0, v[4:7], s[0:1]
  s_endpgm
