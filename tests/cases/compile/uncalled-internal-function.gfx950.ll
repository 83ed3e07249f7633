; Run: gpu-passes compile FILE --target gfx950 -o out.hsaco
; Right result: status 0 and a code object with `mark`, as plain llc gives; it drops `spare`.
define amdgpu_kernel void @mark(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  ret void
}

define internal i32 @spare(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}
