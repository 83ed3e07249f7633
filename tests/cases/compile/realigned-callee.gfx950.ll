; Right result: a private segment of 528 bytes, as with plain llc.
target triple = "amdgcn-amd-amdhsa"
define internal void @f() noinline norecurse nounwind {
  %a = alloca [252 x i8], align 256, addrspace(5)
  %q = getelementptr i8, ptr addrspace(5) %a, i32 248
  store volatile i32 1, ptr addrspace(5) %q
  ret void
}
define amdgpu_kernel void @k() norecurse nounwind {
  %a = alloca i32, align 4, addrspace(5)
  store volatile i32 2, ptr addrspace(5) %a
  call void @f()
  ret void
}
