; Each kind of copy has a counter of its own.
waits_on_the_wrong_counter:
	global_load_async_to_lds_b32 v1, v0, s[0:1]
	s_wait_loadcnt 0
	ds_load_b32 v2, v1
	s_endpgm
tensor:
	tensor_load_to_lds s[8:11], s[12:19]
	ds_load_b32 v2, v1
	s_endpgm
tensor_awaited:
	tensor_load_to_lds s[8:11], s[12:19]
	s_wait_tensorcnt 0
	ds_load_b32 v2, v1
	s_endpgm
store_at_a_signal:
	ds_store_b32 v1, v2
	s_barrier_signal -1
	s_wait_dscnt 0
	s_barrier_wait -1
	s_endpgm
