; Whatever the checker cannot follow is a finding.
misspelt:
	v_nto_b32 v1, v0
	s_endpgm
other_target:
	s_wait_loadcnt 0x0
	s_endpgm
indirect_jump:
	s_setpc_b64 s[4:5]
indexed:
	ds_read_b32 v9, v0
	s_set_gpr_idx_on s4, gpr_idx(SRC0)
	v_mov_b32 v1, v8
	s_set_gpr_idx_off
	s_endpgm
missing_label:
	s_cbranch_scc1 .Lnowhere
	s_endpgm
encoded_by_hand:
	.long 0xbf8c0f70
	s_endpgm
