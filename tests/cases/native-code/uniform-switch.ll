; The arms of a uniform switch are joined through a lane mask, which LLVM negates with a selection and a comparison.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @choose(ptr addrspace(1) %out, i32 %which) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  switch i32 %which, label %other [ i32 1, label %one
                                    i32 2, label %two ]
one:
  store volatile i32 %lane, ptr addrspace(1) %out
  br label %join
two:
  %tripled = mul i32 %lane, 3
  store volatile i32 %tripled, ptr addrspace(1) %out
  br label %join
other:
  br label %join
join:
  %a = phi i32 [ %lane, %one ], [ %tripled, %two ], [ 7, %other ]
  %low = insertelement <4 x i32> zeroinitializer, i32 %a, i32 0
  store <4 x i32> %low, ptr addrspace(1) %out
  ret void
}
