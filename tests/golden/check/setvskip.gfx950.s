; Right result: clean. llvm-mc-22 -mcpu=gfx950 assembles s_setvskip.
k:
  s_setvskip s20, 0
  global_atomic_add_f32 v0, v1, s[8:9]
  s_setvskip 0, 0
  s_endpgm
