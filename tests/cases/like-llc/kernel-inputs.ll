; Each set of registers that a kernel may start with, and the attributes that reach its descriptor.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @everything(ptr addrspace(1) %p) {
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  store i32 %z, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @least(ptr addrspace(1) %p) #0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  store i32 %x, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @no_arguments() #0 {
  ret void
}

define amdgpu_kernel void @preloaded(i8 inreg %a, ptr addrspace(1) inreg %p, i16 inreg %b) #0 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %hidden
  store volatile i32 %count, ptr addrspace(1) %p
  store volatile i8 %a, ptr addrspace(1) %p
  store volatile i16 %b, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @with_scratch(ptr addrspace(1) %p, i32 %n) #0 {
  %a = alloca [300 x i32], addrspace(5)
  %at = getelementptr i32, ptr addrspace(5) %a, i32 %n
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  store volatile i32 %x, ptr addrspace(5) %at
  ret void
}

define amdgpu_kernel void @with_flat_scratch(ptr addrspace(1) %p) {
  %a = alloca i32, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %a to ptr
  store volatile ptr %flat, ptr addrspace(1) %p
  store volatile i32 1, ptr %flat
  ret void
}

define amdgpu_kernel void @modes(ptr addrspace(1) byref([3 x i64]) align 64 %p) #1 !reqd_work_group_size !0 {
  ret void
}

attributes #0 = { "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-flat-scratch-init" }
attributes #1 = { "denormal-fp-math-f32"="preserve-sign,dynamic" "denormal-fp-math"="positive-zero,preserve-sign" "amdgpu-ieee"="false" "amdgpu-dx10-clamp"="false" "amdgpu-max-num-workgroups"="4,5,6" "amdgpu-cluster-dims"="2,2,1" "uniform-work-group-size"="true" "amdgpu-waves-per-eu"="2,3" "amdgpu-flat-work-group-size"="64,64" }

!0 = !{i32 64, i32 1, i32 1}
