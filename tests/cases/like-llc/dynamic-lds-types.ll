; Local memory is sized at launch if its type is empty, however that is spelled.
target triple = "amdgcn-amd-amdhsa"

%nothing = type { [0 x float], {} }

@named = external hidden addrspace(3) global %nothing, align 16
@"with a blank" = external addrspace(3) global [4 x [0 x <2 x i32>]]
@bytes = external addrspace(3) global [0 x i8], align 1
@tail = internal addrspace(3) global { i32, [0 x i32] } poison

define amdgpu_kernel void @by_name() {
  store volatile i32 1, ptr addrspace(3) @named
  ret void
}

define amdgpu_kernel void @"by array"() {
  store volatile i32 1, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @"with a blank", i32 8)
  ret void
}

define amdgpu_kernel void @unaligned() {
  store volatile i8 1, ptr addrspace(3) @bytes
  ret void
}

define amdgpu_kernel void @fixed() {
  store volatile i32 1, ptr addrspace(3) @tail
  call void asm sideeffect "; @named", ""()
  ret void
}

define amdgpu_kernel void @by_argument(ptr addrspace(3) align 8 %p) {
  store volatile i32 1, ptr addrspace(3) %p
  ret void
}
