; Named barriers in a kernel, in its callees and behind a pointer.
; targets: gfx1250
target triple = "amdgcn-amd-amdhsa"

%gate = type { target("amdgcn.named.barrier", 0) }

@one = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison
@"five gates" = internal addrspace(3) global [5 x %gate] poison
@two = internal addrspace(3) global [2 x target("amdgcn.named.barrier", 0)] poison

define amdgpu_kernel void @calls() {
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @one)
  call void @"in between"()
  ret void
}

define void @"in between"() noinline {
  call void @inner()
  ret void
}

define void @inner() noinline {
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) getelementptr (%gate, ptr addrspace(3) @"five gates", i32 2), i32 4)
  ret void
}

define amdgpu_kernel void @alone() {
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @two)
  ret void
}

define amdgpu_kernel void @indirect(ptr %f) {
  call void %f()
  ret void
}

define amdgpu_kernel void @none() {
  ret void
}
