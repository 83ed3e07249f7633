; Right result: clean; nothing is in flight, so no index can matter.
k:
  s_mov_b32 m0, s4
  v_movrels_b32 v1, v8
  global_store_b32 v0, v1, s[0:1]
  s_endpgm
