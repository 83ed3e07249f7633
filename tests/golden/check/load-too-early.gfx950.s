; The second ds_read is the next tile's, issued too early; the first v_add wants the OLD v4.
; Right result: a hazard that offers both cures.
k:
  ds_read_b32 v4, v0
  s_waitcnt lgkmcnt(0)
  ds_read_b32 v4, v0 offset:256
  v_add_f32 v5, v4, v5
  s_waitcnt lgkmcnt(0)
  v_add_f32 v6, v4, v6
  s_endpgm
