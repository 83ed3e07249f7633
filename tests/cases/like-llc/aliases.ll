; Symbols that are not plain functions.
target triple = "amdgcn-amd-amdhsa"

module asm ".set answer, 42"

@data = addrspace(1) global [4 x i32] zeroinitializer
@second = alias i32, getelementptr (i32, ptr addrspace(1) @data, i32 1)
@other_name = hidden alias void (), ptr @f
@table = addrspace(4) constant [2 x ptr] [ptr @f, ptr @taken]
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @kept], section "llvm.metadata"
@llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }]

$weak = comdat any

define void @f() noinline {
  store volatile i32 1, ptr addrspace(1) @second
  ret void
}

define internal void @taken() {
  ret void
}

define internal void @kept() {
  unreachable
}

define linkonce_odr void @weak() noinline comdat align 1024 {
  ret void
}

declare extern_weak void @maybe()

define amdgpu_kernel void @k() section ".text.own" {
  call void @other_name()
  call void @weak()
  call void @maybe()
  ret void
}
