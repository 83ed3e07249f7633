; Lane 5 of %v is read inside a branch that may have switched lane 5 off. It must survive the call.
target triple = "amdgcn-amd-amdhsa"
define hidden void @g() noinline {
  call void asm sideeffect "", ""()
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %q) {
e:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr <16 x i32>, ptr addrspace(1) %q, i32 %t
  %v = call <16 x i32> asm sideeffect "; def $0", "=v"()
  %c = icmp eq i32 %t, 0
  br i1 %c, label %a, label %b
a:
  call void @g()
  %x = extractelement <16 x i32> %v, i32 3
  %r = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 5)
  store i32 %r, ptr addrspace(1) %q
  br label %b
b:
  call void asm sideeffect "; use $0", "v"(<16 x i32> %v)
  ret void
}
