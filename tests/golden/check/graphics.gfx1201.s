; Images, exports and interpolation, and VGPRs that are released under a store.
sample:
	image_sample v[0:3], [v4, v5], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
	image_load v6, v4, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D a16
	s_wait_loadcnt 0x0
	v_add_f32 v7, v6, v3
	s_endpgm
exports:
	export pos0 v0, v1, v2, v3 done
	export mrt0 v4, v5, off, off
	v_mov_b32 v1, 0
	s_mov_b32 exec_lo, -1
	s_endpgm
interpolation:
	ds_param_load v1, attr0.x
	ds_param_load v2, attr0.y
	v_interp_p10_f32 v3, v1, v0, v1 wait_exp:1
	v_interp_p10_f32 v4, v2, v0, v2 wait_exp:1
	s_endpgm
release_under_scratch_store:
	scratch_store_b32 off, v1, off
	s_nop 0
	s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
	s_endpgm
release_under_global_store:
	global_store_b32 v0, v1, s[0:1]
	s_nop 0
	s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
	s_endpgm
