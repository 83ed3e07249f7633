; Right result: status 0 and clean code: the sources of the store in the assembly stay untouched, or s_wait_xcnt
; comes first.
define amdgpu_kernel void @spread(ptr addrspace(1) %p, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  call void asm sideeffect "global_store_b32 $0, $1, off", "v,v,~{memory}"(ptr addrspace(1) %first, i32 %lane)
  %twice = call i32 asm sideeffect "v_add_nc_u32 $0, $1, $1", "=v,v"(i32 %n)
  store i32 %twice, ptr addrspace(1) %p
  ret void
}
