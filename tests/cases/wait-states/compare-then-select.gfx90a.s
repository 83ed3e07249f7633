; expect: clean
; Target: gfx90a. Right answer: no hazard. gfx90a interlocks a VALU that reads VCC after a
; VALU wrote it. For gfx942 and gfx950, llc 22 puts 2 wait states here; for gfx90a none.
compare_then_select:
	v_cmp_eq_u32_e32 vcc, v0, v1
	v_cndmask_b32_e32 v2, v3, v4, vcc
	s_endpgm
