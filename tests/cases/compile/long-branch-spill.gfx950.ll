; No SGPR is free at the branch, so making it long takes a VGPR, which is saved in the emergency slot. That must not
; be the place of `%kept`. Merging `%first` and `%second` leaves a dead stack object before the slot.
define void @f() {
  %kept = alloca i32, addrspace(5)
  %first = alloca [8 x i32], addrspace(5)
  %second = alloca [8 x i32], addrspace(5)
  store volatile i32 1, ptr addrspace(5) %kept
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %first)
  store volatile i32 2, ptr addrspace(5) %first
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %first)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %second)
  store volatile i32 2, ptr addrspace(5) %second
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %second)
  %r0 = call <16 x i32> asm sideeffect "", "={s[0:15]}"()
  %r1 = call <8 x i32> asm sideeffect "", "={s[16:23]}"()
  %r2 = call <4 x i32> asm sideeffect "", "={s[24:27]}"()
  %r3 = call i32 asm sideeffect "", "={s28}"()
  %r4 = call i32 asm sideeffect "", "={s29}"()
  %r5 = call <8 x i32> asm sideeffect "", "={s[40:47]}"()
  %r6 = call <8 x i32> asm sideeffect "", "={s[56:63]}"()
  %r7 = call <8 x i32> asm sideeffect "", "={s[72:79]}"()
  %r8 = call <8 x i32> asm sideeffect "", "={s[88:95]}"()
  %r9 = call i64 asm sideeffect "", "={vcc}"()
  %return = call i64 asm sideeffect "", "={s[30:31]}"()
  %is_zero = icmp eq i32 %r3, 0
  br i1 %is_zero, label %far, label %long
long:
  call void asm sideeffect "s_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0\0As_nop 0", ""()
  br label %far
far:
  call void asm sideeffect "", "{s[30:31]}"(i64 %return)
  call void asm sideeffect "", "{s[0:15]}"(<16 x i32> %r0)
  call void asm sideeffect "", "{s[16:23]}"(<8 x i32> %r1)
  call void asm sideeffect "", "{s[24:27]}"(<4 x i32> %r2)
  call void asm sideeffect "", "{s28}"(i32 %r3)
  call void asm sideeffect "", "{s29}"(i32 %r4)
  call void asm sideeffect "", "{s[40:47]}"(<8 x i32> %r5)
  call void asm sideeffect "", "{s[56:63]}"(<8 x i32> %r6)
  call void asm sideeffect "", "{s[72:79]}"(<8 x i32> %r7)
  call void asm sideeffect "", "{s[88:95]}"(<8 x i32> %r8)
  call void asm sideeffect "", "{vcc}"(i64 %r9)
  ret void
}
