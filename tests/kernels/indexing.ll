; Vectors indexed at run time, and waterfall loops around divergent indices and descriptors.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @uniform_index(ptr addrspace(1) %p, i32 %i, i32 %j) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr <32 x float>, ptr addrspace(1) %p, i32 %item
  %v = load <32 x float>, ptr addrspace(1) %q
  %x = extractelement <32 x float> %v, i32 %i
  %w = insertelement <32 x float> %v, float %x, i32 %j
  %sum = fadd <32 x float> %v, %w
  store <32 x float> %sum, ptr addrspace(1) %q
  ret void
}

define amdgpu_kernel void @divergent_index(ptr addrspace(1) %p, i32 %rounds) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr <32 x i32>, ptr addrspace(1) %p, i32 %item
  %first = load <32 x i32>, ptr addrspace(1) %q
  br label %loop

loop:
  %v = phi <32 x i32> [ %first, %entry ], [ %w, %loop ]
  %i = phi i32 [ %item, %entry ], [ %x, %loop ]
  %x = extractelement <32 x i32> %v, i32 %i
  %w = insertelement <32 x i32> %v, i32 %i, i32 %x
  %again = icmp ult i32 %x, %rounds
  br i1 %again, label %loop, label %exit

exit:
  store <32 x i32> %w, ptr addrspace(1) %q
  ret void
}

define amdgpu_kernel void @scalar_vector(ptr addrspace(1) %p, <16 x i64> %v, i32 %i, i32 %j) {
  %x = extractelement <16 x i64> %v, i32 %i
  %w = insertelement <16 x i64> %v, i64 %x, i32 %j
  store <16 x i64> %w, ptr addrspace(1) %p
  ret void
}

define <4 x float> @descriptors(ptr addrspace(8) %buffer, <4 x i32> %words, i32 %offset, i32 %scalar) {
entry:
  %v = call <4 x float> @llvm.amdgcn.raw.ptr.buffer.load.v4f32(ptr addrspace(8) %buffer, i32 %offset, i32 %scalar, i32 0)
  %some = icmp sgt i32 %offset, %scalar
  br i1 %some, label %then, label %join

then:
  %old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32(i32 %offset, i32 7, ptr addrspace(8) %buffer, i32 4, i32 0, i32 0)
  %w = call <4 x float> @llvm.amdgcn.struct.buffer.load.v4f32(<4 x i32> %words, i32 %old, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.v4f32(<4 x float> %v, ptr addrspace(8) %buffer, i32 %old, i32 0, i32 0)
  br label %join

join:
  %result = phi <4 x float> [ %w, %then ], [ %v, %entry ]
  ret <4 x float> %result
}
