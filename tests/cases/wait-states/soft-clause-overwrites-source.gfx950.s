; expect: hazard
; Right result, unless xnack is off: a finding at the last load, which overwrites a source of its clause (CDNA4, 8.2.1.1).
s_load_dwordx4 s[0:3], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_load_dword s8, s[4:5], 0
s_load_dword s4, s[6:7], 0
s_endpgm
