; Inputs, modes, LDS and limits on occupancy.
target triple = "amdgcn-amd-amdhsa"

@fixed = internal addrspace(3) global [33 x i8] poison, align 4
@dynamic = external addrspace(3) global [0 x i32], align 16

define amdgpu_kernel void @all_inputs(ptr addrspace(1) %p) {
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  store i32 %z, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @few_inputs() #0 {
  ret void
}

define amdgpu_kernel void @preloaded(ptr addrspace(1) inreg %p, i16 inreg %a, i64 inreg %b, i32 %c) #1 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %blocks = load i32, ptr addrspace(4) %hidden
  store volatile i32 %blocks, ptr addrspace(1) %p
  store volatile i64 %b, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @preloaded_hidden(ptr addrspace(1) inreg %p) #1 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %blocks = load i32, ptr addrspace(4) %hidden
  store i32 %blocks, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @preloaded_after_padding(i8 inreg %unused, <4 x i32> inreg %v, ptr addrspace(1) %p) #1 {
  store <4 x i32> %v, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @local_memory(i32 %n) #1 {
  store volatile i8 1, ptr addrspace(3) @fixed
  store volatile i32 %n, ptr addrspace(3) @dynamic
  ret void
}

define amdgpu_kernel void @modes() "denormal-fp-math"="preserve-sign,ieee" "denormal-fp-math-f32"="ieee,preserve-sign"
    "amdgpu-ieee"="false" "amdgpu-dx10-clamp"="false" {
  ret void
}

define amdgpu_kernel void @flushes() "denormal-fp-math"="preserve-sign" "target-features"="+cumode" {
  ret void
}

attributes #0 = { "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr" "amdgpu-no-flat-scratch-init"
  "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-cluster-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-z" }
attributes #1 = { "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-flat-scratch-init"
  "amdgpu-no-workgroup-id-z" "amdgpu-no-cluster-id-z" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" }
