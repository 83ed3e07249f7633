; The kernel reaches `wide` only through a circle of calls, and `wide` is defined last.
target triple = "amdgcn-amd-amdhsa"

define void @ping(i32 %n) noinline {
  call void @pong(i32 %n)
  call void @wide()
  ret void
}

define void @pong(i32 %n) noinline {
  call void @ping(i32 %n)
  call void asm sideeffect "", ""()
  ret void
}

define amdgpu_kernel void @k(i32 %n) {
  call void @pong(i32 %n)
  ret void
}

define void @wide() noinline norecurse {
  %a = alloca [100 x i32], addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  call void asm sideeffect "", "~{v100},~{s90}"()
  ret void
}
