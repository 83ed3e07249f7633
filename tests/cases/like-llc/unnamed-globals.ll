; Functions and variables that have only a number, unlike this @1.
target triple = "amdgcn-amd-amdhsa"

@0 = addrspace(1) global [3 x i8] c"@1\00"

define internal i32 @1(i32 %0) noinline {
  ret i32 %0
}

define internal i32 @7(i32 %0) noinline {
  %2 = call i32 @1(i32 %0)
  ret i32 %2
}

define amdgpu_kernel void @k(i32 %0) {
  %2 = call i32 @7(i32 %0)
  store i32 %2, ptr addrspace(1) @0
  ret void
}
