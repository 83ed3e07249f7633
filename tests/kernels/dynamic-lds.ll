; Local memory whose size is set at launch: used by a kernel, used through a call, and not used.
target triple = "amdgcn-amd-amdhsa"

@buffer = external addrspace(3) global [0 x i32], align 4
@buffer.other = external addrspace(3) global [0 x i32], align 4

define amdgpu_kernel void @direct(i32 %index) {
  %p = getelementptr i32, ptr addrspace(3) @buffer, i32 %index
  store i32 1, ptr addrspace(3) %p
  ret void
}

define internal void @callee(i32 %index) noinline {
  %p = getelementptr i32, ptr addrspace(3) @buffer.other, i32 %index
  store i32 2, ptr addrspace(3) %p
  ret void
}

define amdgpu_kernel void @through_a_call(i32 %index) {
  call void @callee(i32 %index)
  ret void
}

define amdgpu_kernel void @without(ptr addrspace(1) %p) {
  store i32 3, ptr addrspace(1) %p
  ret void
}
