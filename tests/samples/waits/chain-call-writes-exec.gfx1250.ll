; Right result: status 0, with `s_wait_xcnt 0` between the store and the write of EXEC that the chain call becomes.
target triple = "amdgcn-amd-amdpal"

declare amdgpu_cs_chain void @next_stage(i32 inreg, i32)

define amdgpu_cs_chain void @first_stage(i32 inreg %tag, i32 %value, ptr addrspace(1) %log) {
  store i32 %value, ptr addrspace(1) %log
  call void (ptr, i32, i32, i32, i32, ...) @llvm.amdgcn.cs.chain(ptr @next_stage, i32 -1, i32 inreg %tag, i32 %value, i32 0)
  unreachable
}
