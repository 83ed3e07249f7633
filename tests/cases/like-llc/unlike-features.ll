; Kernels that the assembler cannot read under one set of features, and metadata that must be restored as well.
; frames may differ
; targets: gfx1030 gfx1100 gfx1151 gfx1201
target triple = "amdgcn-amd-amdhsa"

@sized_at_launch = external addrspace(3) global [0 x i32]

define amdgpu_kernel void @wide(ptr addrspace(1) %p) "target-features"="+wavefrontsize64,+cumode" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %lane, 40
  br i1 %c, label %some, label %end
some:
  store volatile i32 %lane, ptr addrspace(3) @sized_at_launch
  br label %end
end:
  ret void
}

define amdgpu_kernel void @narrow(ptr addrspace(1) %p) "target-features"="+wavefrontsize32" "amdgpu-num-vgpr"="24" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <40 x i32>, ptr addrspace(1) %p, i32 %lane
  %all = load volatile <40 x i32>, ptr addrspace(1) %at
  %c = icmp ult i32 %lane, 9
  %x = select i1 %c, i32 7, i32 %lane
  store volatile i32 %x, ptr addrspace(1) %p
  store volatile <40 x i32> %all, ptr addrspace(1) %at
  ret void
}
