; Names that need quotes and escapes.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %x = load i32, ptr addrspace(1) %q
  br label %"a: b"
"a: b":
  %"x y" = call i32 @"é f:'#"(i32 %x)
  store i32 %"x y", ptr addrspace(1) @"g, h"
  %"s t" = alloca i32, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %"s t"
  %z = call i32 @zero(i32 %x)
  store volatile i32 %z, ptr addrspace(1) %q
  ret void
}

@"g, h" = addrspace(1) global i32 0

define i32 @"é f:'#"(i32 %x) noinline {
  ret i32 %x
}

define internal i32 @zero(i32 %x) noinline {
  %y = mul i32 %x, %x
  ret i32 %y
}
