; Right result: a warning that the LDS store is in flight at s_barrier.
k:
  ds_write_b32 v0, v1
  s_barrier
  ds_read_b32 v2, v3
  s_waitcnt lgkmcnt(0)
  global_store_dword v0, v2, s[0:1]
  s_endpgm
