; Right result: at most a warning. The loads write different halves of v1, and clang 23 emits this.
k:
  global_load_d16_b16 v1, v[2:3], off
  global_load_d16_hi_b16 v1, v[2:3], off offset:2
  s_wait_loadcnt 0
  global_store_b32 v[2:3], v1, off
  s_endpgm
