; Callees that round their frame pointer up, by each form that the rounding takes.
target triple = "amdgcn-amd-amdhsa"

define internal void @by32() noinline norecurse {
  %a = alloca [8 x i32], align 32, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

define internal void @by4096() noinline norecurse {
  %a = alloca i32, align 4096, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

define internal void @forced() noinline norecurse "stackrealign" {
  %a = alloca i32, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

define internal void @declared() noinline norecurse alignstack(64) {
  %a = alloca i32, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

define internal void @forbidden() noinline norecurse "no-realign-stack" {
  %a = alloca i32, align 128, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

define internal void @nested() noinline norecurse {
  %a = alloca i32, align 128, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  call void @by32()
  call void @forced()
  call void @declared()
  call void @forbidden()
  ret void
}

define amdgpu_kernel void @small() norecurse {
  %a = alloca i32, align 512, addrspace(5)
  store volatile i32 2, ptr addrspace(5) %a
  call void @nested()
  ret void
}

define amdgpu_kernel void @large() norecurse {
  call void @by4096()
  ret void
}
