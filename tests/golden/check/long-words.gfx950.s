; Right result: one hazard (s4), as after llvm-mc -filetype=obj.
.text
k:
.long 0xC0020100, 0x00000000  ; s_load_dword s4, s[0:1], 0
.long 0x7E000204              ; v_mov_b32 v0, s4
.long 0xBF810000              ; s_endpgm
