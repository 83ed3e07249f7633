; `llc` reaches the far objects from one base register, so the distances between them are fixed before allocation.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(i32 %x) {
  %large = alloca [5000 x i8], align 4, addrspace(5)
  %near = alloca i32, align 4, addrspace(5)
  %aligned = alloca i32, align 64, addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %large
  store volatile i32 1, ptr addrspace(5) %near
  store volatile i32 2, ptr addrspace(5) %aligned
  store volatile i32 3, ptr addrspace(5) %near
  call void asm sideeffect "; $0", "v"(ptr addrspace(5) %aligned)
  ret void
}
