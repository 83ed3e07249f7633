; Run: gpu-passes compile FILE --target gfx1201 -o out.hsaco
; Right result: status 0, as with plain llc. Selection narrows the load and gives it a new range, which llc prints as
; `!range <0x...>`; that must be dropped.
define amdgpu_kernel void @top_bits(ptr addrspace(1) %counts, ptr addrspace(1) %out, i64 %word) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i64, ptr addrspace(1) %counts, i32 %lane
  %count = load i64, ptr addrspace(1) %at, !range !0, !noundef !1
  %bits = lshr i64 %word, %count
  store i64 %bits, ptr addrspace(1) %out
  ret void
}

!0 = !{i64 0, i64 48}
!1 = !{}
