; Large and realigned frames, variadic and by-value arguments, and clobbered callee-saved registers.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %x = load i32, ptr addrspace(1) %q
  %a = alloca [20000 x i32], align 256, addrspace(5)
  %b = alloca [5000 x i32], addrspace(5)
  %g = getelementptr i32, ptr addrspace(5) %a, i32 %x
  store volatile i32 %x, ptr addrspace(5) %g
  %r1 = call i32 @f(ptr addrspace(5) %b, ptr addrspace(5) byval([40 x i32]) %a, i32 %x)
  %r2 = call i32 (i32, ...) @ext(i32 %x, double 1.0, i32 %r1)
  store volatile i32 %r2, ptr addrspace(1) %q
  ret void
}

define i32 @ext(i32 %a, ...) noinline {
  ret i32 %a
}

define i32 @f(ptr addrspace(5) %o, ptr addrspace(5) byval([40 x i32]) %v, i32 %x) noinline "frame-pointer"="all" {
  %a = alloca [3000 x i32], align 64, addrspace(5)
  %b = alloca i32, addrspace(5)
  %ra = call ptr @llvm.returnaddress(i32 0)
  store volatile ptr %ra, ptr addrspace(5) %o
  %g = getelementptr i32, ptr addrspace(5) %a, i32 %x
  store volatile ptr addrspace(5) %b, ptr addrspace(5) %g
  call void asm sideeffect "", "~{s40},~{s41},~{v40},~{v41},~{s30},~{s31},~{s50}"()
  %l = load volatile i32, ptr addrspace(5) %v
  %t = call i32 @f(ptr addrspace(5) %b, ptr addrspace(5) byval([40 x i32]) %a, i32 %l)
  %u = add i32 %t, %l
  ret i32 %u
}
