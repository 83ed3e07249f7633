; Right result: `s_waitcnt lgkmcnt(0)` between `s_load_dwordx2 flat_scratch` and the scratch store, which reads
; that register implicitly. Plain llc has it.
define amdgpu_kernel void @rebase(ptr addrspace(4) %table, ptr addrspace(5) %slot) {
  %base = load i64, ptr addrspace(4) %table
  call void @llvm.write_register.i64(metadata !0, i64 %base)
  store volatile i32 1, ptr addrspace(5) %slot
  ret void
}

!0 = !{!"flat_scratch"}
