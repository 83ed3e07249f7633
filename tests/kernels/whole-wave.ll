; A sum over the active lanes, computed in whole-wave mode inside a divergent branch, in a kernel and in a
; callable function.
target triple = "amdgcn-amd-amdhsa"

define internal i32 @neighbours(i32 %x) noinline {
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %all, i32 273, i32 15, i32 15, i1 false)
  %sum = add i32 %all, %left
  %result = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
  ret i32 %result
}

define amdgpu_kernel void @scan(ptr addrspace(1) %data) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %data, i32 %item
  %x = load i32, ptr addrspace(1) %p
  %positive = icmp sgt i32 %x, 0
  br i1 %positive, label %"some lanes", label %join

"some lanes":
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %by1 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %all, i32 273, i32 15, i32 15, i1 false)
  %two = add i32 %all, %by1
  %by2 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %two, i32 274, i32 15, i32 15, i1 false)
  %four = add i32 %two, %by2
  %sum = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %four)
  %more = call i32 @neighbours(i32 %sum)
  br label %join

join:
  %y = phi i32 [ %more, %"some lanes" ], [ %item, %entry ]
  %z = add i32 %y, %x
  store i32 %z, ptr addrspace(1) %p
  ret void
}
