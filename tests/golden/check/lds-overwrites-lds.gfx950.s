; Right result: a warning that names --assume lds-order. No manual promises the order; AMD's kernels rely on it.
k:
  ds_read_b32 v4, v0
  ds_read_b32 v4, v1
  s_waitcnt lgkmcnt(0)
  global_store_dword v0, v4, s[0:1]
  s_endpgm
