; The kernel never sets MODE bit 25 (multi-group replay). AMD ships kernels of this shape with no s_wait_xcnt.
; Right result: at most a warning, since no source confirms the hazard in this mode.
k:
  s_mov_b32 exec_lo, s20
  buffer_store_b32 v1, v0, s[4:7], null offen
  s_mov_b32 exec_lo, -1
  s_endpgm
