; Functions with no instructions, with traps, and with arguments on the stack.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @never() {
  unreachable
}

define void @bare() naked noinline {
  call void asm sideeffect "s_endpgm", ""()
  unreachable
}

define amdgpu_kernel void @forever() {
  br label %loop
loop:
  br label %loop
}

define amdgpu_kernel void @traps(i1 %c) {
  br i1 %c, label %bad, label %good
bad:
  call void @llvm.trap()
  unreachable
good:
  call void @llvm.debugtrap()
  ret void
}

define i32 @variadic(i32 %n, ...) noinline {
  %list = alloca ptr, addrspace(5)
  call void @llvm.va_start.p5(ptr addrspace(5) %list)
  %first = load ptr, ptr addrspace(5) %list
  %x = load i32, ptr %first
  ret i32 %x
}

define i32 @on_the_stack(<32 x i32> %a, i32 %b, ptr addrspace(5) byval([9 x i32]) align 64 %c) noinline "frame-pointer"="all" {
  %x = load volatile i32, ptr addrspace(5) %c
  %back = call ptr @llvm.returnaddress(i32 0)
  store volatile ptr %back, ptr addrspace(5) %c
  %y = add i32 %x, %b
  call void (...) @llvm.fake.use(i32 %x)
  ret i32 %y
}

define i32 @tail(<32 x i32> %a, i32 %b, ptr addrspace(5) byval([9 x i32]) align 64 %c) noinline {
  %x = tail call i32 @on_the_stack(<32 x i32> %a, i32 1, ptr addrspace(5) byval([9 x i32]) align 64 %c)
  ret i32 %x
}

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %c = alloca [9 x i32], align 64, addrspace(5)
  %x = call i32 @tail(<32 x i32> zeroinitializer, i32 1, ptr addrspace(5) byval([9 x i32]) align 64 %c)
  %y = call i32 (i32, ...) @variadic(i32 1, i32 %x, double 1.0)
  store i32 %y, ptr addrspace(1) %p
  ret void
}
