; A copy in flight is normal while another buffer is read. It draws a warning only if no read can be getting copied data.
double_buffered:
	buffer_load_dword v0, s[4:7], 0 offen lds
1:	buffer_load_dword v0, s[4:7], 0 offen lds
	s_waitcnt vmcnt(1)
	s_barrier
	ds_read_b32 v2, v1
	s_waitcnt lgkmcnt(0)
	s_cbranch_scc1 1b
	s_endpgm
too_weak:
	buffer_load_dword v0, s[4:7], 0 offen lds
	s_waitcnt vmcnt(1)
	ds_read_b32 v2, v1
	s_endpgm
too_late:
	buffer_load_dword v0, s[4:7], 0 offen lds
	ds_read_b32 v2, v1
	s_waitcnt vmcnt(0)
	ds_read_b32 v3, v1
	s_endpgm
only_the_prologue_waits:
	buffer_load_dword v0, s[4:7], 0 offen lds
	s_waitcnt vmcnt(0)
1:	buffer_load_dword v0, s[4:7], 0 offen lds
	s_barrier
	ds_read_b32 v2, v1
	s_waitcnt lgkmcnt(0)
	s_cbranch_scc1 1b
	s_waitcnt vmcnt(0)
	ds_read_b32 v2, v1
	s_endpgm
reads_what_it_stored:
	buffer_load_dword v0, s[4:7], 0 offen lds
	ds_write_b32 v1, v3
	ds_read_b32 v2, v1
	s_waitcnt vmcnt(0) lgkmcnt(0)
	ds_read_b32 v2, v1
	s_endpgm
store_covered_by_a_count:
	ds_write_b32 v1, v3
	ds_read_b32 v2, v1
	s_waitcnt lgkmcnt(1)
	s_barrier
	s_endpgm
