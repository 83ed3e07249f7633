; Right result: the wait is added, or the build stops.
; v5 is read through m0 while its load is in flight
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %r = call i32 asm sideeffect "global_load_b32 v5, $1, off\0As_mov_b32 m0, 1\0Av_movrels_b32 $0, v4", "=v,v,~{v4},~{v5},~{m0}"(ptr addrspace(1) %p)
  store i32 %r, ptr addrspace(1) %p
  ret void
}
