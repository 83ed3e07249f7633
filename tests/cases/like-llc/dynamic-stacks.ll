; Stacks whose size is not known. Code object version 4 declares a guess for them.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sized_at_run_time(i32 %n) {
  %a = alloca i32, i32 %n, align 64, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

define amdgpu_kernel void @through_a_callee(i32 %n) {
  call void @grows(i32 %n)
  ret void
}

define void @grows(i32 %n) noinline norecurse {
  %fixed = alloca i32, align 256, addrspace(5)
  %a = alloca i32, i32 %n, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  store volatile i32 1, ptr addrspace(5) %fixed
  ret void
}

define amdgpu_kernel void @indirect(ptr %f) {
  call void %f()
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 400}
