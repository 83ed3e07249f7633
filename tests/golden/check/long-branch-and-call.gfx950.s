; Right result: one hazard, v1 read at `far` with the load in flight, and nothing unanalysed.
k:
  global_load_dword v1, v0, s[0:1]
  s_getpc_b64 s[10:11]
  s_add_i32 s12, far, 4
  s_add_u32 s10, s10, s12
  s_addc_u32 s11, s11, 0
  s_setpc_b64 s[10:11]
far:
  v_add_f32 v2, v1, v1
  s_getpc_b64 s[14:15]
  s_add_i32 s12, relu, 4
  s_add_u32 s14, s14, s12
  s_addc_u32 s15, s15, 0
  s_swappc_b64 s[58:59], s[14:15]
  s_endpgm
relu:
  v_max_f32 v2, 0, v2
  s_setpc_b64 s[58:59]
