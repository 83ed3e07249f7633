; Names that MIR prints without the quotes that they need, or that look like something else in YAML.
target triple = "amdgcn-amd-amdhsa"

@"a;b" = addrspace(1) global i32 0

define amdgpu_kernel void @"true"(i32 %"n, m", ptr addrspace(1) %"p)\22q") {
"1st":
  %"x, y" = alloca [400 x i32], addrspace(5)
  %"it's; {here}" = alloca [400 x i32], addrspace(5)
  %"two\0Alines" = alloca [400 x i32], addrspace(5)
  %"é" = alloca i32, addrspace(5)
  %a = getelementptr i32, ptr addrspace(5) %"x, y", i32 %"n, m"
  store volatile i32 1, ptr addrspace(5) %a
  store volatile i32 2, ptr addrspace(5) %"it's; {here}"
  store volatile i32 3, ptr addrspace(5) %"two\0Alines"
  store volatile i32 3, ptr addrspace(5) %"é"
  %c = icmp eq i32 %"n, m", 0
  br i1 %c, label %"a; b: c", label %"two\0Alines too"
"a; b: c":
  store volatile i32 4, ptr addrspace(1) %"p)\22q"
  br label %"(align 4)"
"two\0Alines too":
  store volatile i32 5, ptr addrspace(1) @"a;b"
  call void @"\01raw"()
  call void @"null"()
  br label %"(align 4)"
"(align 4)":
  call void asm sideeffect "; $$vcc_lo implicit $$vcc_lo, mmra !1 <0x1> !DIExpression() %stack.0.x, y \22\0A; name: x\0A; ...", ""()
  ret void
}

define void @"\01raw"() noinline {
  ret void
}

define void @"null"() noinline "odd"="# define @x" {
  ret void
}

define amdgpu_kernel void @"back\5Cslash"() {
  ret void
}

define amdgpu_kernel void @"12"() {
  ret void
}

define amdgpu_kernel void @"a-b$c.d"() {
  ret void
}
