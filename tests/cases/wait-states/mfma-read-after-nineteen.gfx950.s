; expect: hazard
; Target: gfx950. Right answer: one hazard. A 16-pass XDL result may be read after 20 wait
; states, and there are 19; on gfx942 that would be enough. llc 22 pads a gap of 18 to 20,
; but does not look back far enough to see this one.
mfma_read_after_nineteen:
	v_mfma_f32_32x32x4_2b_f16 v[0:31], v[40:41], v[42:43], v[0:31]
	s_nop 15
	s_nop 2
	v_add_f32_e32 v50, v8, v51
	s_endpgm
