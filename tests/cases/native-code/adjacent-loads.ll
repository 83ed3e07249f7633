; Each load is the last reader of its address, so its result could take those registers.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @gather(ptr addrspace(1) %table) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr <2 x ptr addrspace(1)>, ptr addrspace(1) %table, i32 %lane
  %both = load <2 x ptr addrspace(1)>, ptr addrspace(1) %row
  %p = extractelement <2 x ptr addrspace(1)> %both, i32 0
  %q = extractelement <2 x ptr addrspace(1)> %both, i32 1
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %table
  ret void
}
