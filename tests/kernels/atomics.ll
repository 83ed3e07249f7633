; Atomics in every address space: native, as compare-and-swap loops, and combined over the wave.
target triple = "amdgcn-amd-amdhsa"

@cells = addrspace(3) global [64 x i64] poison

define amdgpu_kernel void @atomics(ptr addrspace(1) %global, ptr %flat, double %step) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i64, ptr addrspace(1) %global, i32 %item
  %local = getelementptr i64, ptr addrspace(3) @cells, i32 %item
  %any = getelementptr i64, ptr %flat, i32 %item
  %a = atomicrmw add ptr addrspace(1) %global, i32 %item syncscope("agent") monotonic
  %b = atomicrmw nand ptr addrspace(1) %mine, i32 %a seq_cst
  %wide = sext i32 %b to i64
  %c = atomicrmw max ptr addrspace(3) @cells, i64 %wide syncscope("workgroup") acq_rel
  %pair = cmpxchg ptr addrspace(3) %local, i64 %c, i64 %wide acquire monotonic
  %d = extractvalue { i64, i1 } %pair, 0
  %e = atomicrmw xchg ptr %any, i64 %d syncscope("agent") release
  %f = atomicrmw fadd ptr %any, double %step monotonic
  %single = fptrunc double %f to float
  %g = atomicrmw fadd ptr addrspace(1) %global, float %single syncscope("agent") monotonic
  %halves = bitcast float %g to <2 x half>
  %h = atomicrmw fmax ptr addrspace(1) %mine, <2 x half> %halves monotonic
  %byte = trunc i64 %e to i8
  %i = atomicrmw sub ptr addrspace(1) %mine, i8 %byte monotonic
  store atomic i8 %i, ptr %any release, align 1
  store <2 x half> %h, ptr addrspace(3) %local
  ret void
}

define amdgpu_kernel void @lock(ptr addrspace(1) %lock, ptr addrspace(1) %count) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  br label %spin

spin:
  %pair = cmpxchg ptr addrspace(1) %lock, i32 0, i32 %item syncscope("agent") acquire monotonic
  %won = extractvalue { i32, i1 } %pair, 1
  call void @llvm.amdgcn.s.sleep(i32 1)
  br i1 %won, label %held, label %spin

held:
  %old = load volatile i32, ptr addrspace(1) %count
  store volatile i32 %old, ptr addrspace(1) %count
  store atomic i32 0, ptr addrspace(1) %lock syncscope("agent") release, align 4
  ret void
}
