; Work across lanes: reductions, DPP, permutes, ballots, and reads and writes of single lanes.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @lanes(ptr addrspace(1) %p, i32 %lane) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i64, ptr addrspace(1) %p, i32 %item
  %wide = load i64, ptr addrspace(1) %q
  %x = trunc i64 %wide to i32
  %least = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %x, i32 1)
  %some = icmp ugt i32 %x, %least
  br i1 %some, label %loop, label %join

loop:
  %y = phi i32 [ %x, %entry ], [ %written, %loop ]
  %z = phi i64 [ %wide, %entry ], [ %moved, %loop ]
  %shifted = call i32 @llvm.amdgcn.update.dpp.i32(i32 %y, i32 %x, i32 273, i32 15, i32 3, i1 false)
  %mirrored = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %shifted, i32 320, i32 15, i32 15, i1 true)
  %sum = add i32 %mirrored, %y
  %moved = call i64 @llvm.amdgcn.update.dpp.i64(i64 %z, i64 %wide, i32 27, i32 15, i32 15, i1 false)
  %gathered = call i32 @llvm.amdgcn.ds.bpermute(i32 %sum, i32 %x)
  %swizzled = call i32 @llvm.amdgcn.ds.swizzle(i32 %gathered, i32 31)
  %one = call i32 @llvm.amdgcn.readlane.i32(i32 %swizzled, i32 %lane)
  %written = call i32 @llvm.amdgcn.writelane.i32(i32 %one, i32 %least, i32 %y)
  %again = icmp slt i32 %written, %gathered
  br i1 %again, label %loop, label %join

join:
  %a = phi i32 [ %x, %entry ], [ %written, %loop ]
  %b = phi i64 [ 0, %entry ], [ %moved, %loop ]
  %total = call i64 @llvm.amdgcn.wave.reduce.add.i64(i64 %b, i32 1)
  %odd = trunc i32 %a to i1
  %ballot = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
  %first = call i64 @llvm.amdgcn.readfirstlane.i64(i64 %b)
  %mixed = xor i64 %total, %ballot
  %result = add i64 %mixed, %first
  store i64 %result, ptr addrspace(1) %q
  ret void
}

; A 64-bit scan in whole-wave mode, in a loop that lanes leave one by one, with a call in between.
define amdgpu_kernel void @scan_in_a_loop(ptr addrspace(1) %p) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i64, ptr addrspace(1) %p, i32 %item
  %start = load i64, ptr addrspace(1) %q
  br label %loop

loop:
  %x = phi i64 [ %start, %entry ], [ %next, %loop ]
  %all = call i64 @llvm.amdgcn.set.inactive.i64(i64 %x, i64 0)
  %left = call i64 @llvm.amdgcn.update.dpp.i64(i64 0, i64 %all, i32 273, i32 15, i32 15, i1 false)
  %sum = add i64 %all, %left
  %scanned = call i64 @llvm.amdgcn.strict.wwm.i64(i64 %sum)
  %called = call i64 @halve(i64 %scanned)
  %next = add i64 %called, %scanned
  %again = icmp ult i64 %next, %start
  br i1 %again, label %loop, label %exit

exit:
  store i64 %next, ptr addrspace(1) %q
  ret void
}

define internal i64 @halve(i64 %x) noinline {
  %y = lshr i64 %x, 1
  ret i64 %y
}
