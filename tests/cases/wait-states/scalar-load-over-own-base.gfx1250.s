; expect: finding. A scalar load of several dwords that is replayed needs its base again, so it must not write over it.
; No padding cures this.
follow:
	s_load_b64 s[4:5], s[4:5], 0x0
	s_wait_kmcnt 0x0
	global_store_b32 v0, v1, s[4:5]
	s_endpgm
