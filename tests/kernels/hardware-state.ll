; Scheduling hints, hardware registers, counters and rounding modes.
target triple = "amdgcn-amd-amdhsa"

@lds = addrspace(3) global [256 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %x = load i32, ptr addrspace(1) %q
  call void @llvm.amdgcn.sched.barrier(i32 0)
  call void @llvm.amdgcn.wave.barrier()
  call void @llvm.amdgcn.s.setprio(i16 1)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 0)
  store volatile i32 %x, ptr addrspace(1) %q
  call void @llvm.amdgcn.s.nop(i16 1)
  %g = call i32 @llvm.amdgcn.s.getreg(i32 6)
  %m = call i32 @llvm.get.rounding()
  %e = call i64 @llvm.get.fpenv.i64()
  %c = call i64 @llvm.readcyclecounter()
  %s = call i64 @llvm.readsteadycounter()
  %pc = call i64 @llvm.amdgcn.s.getpc()
  call void @llvm.amdgcn.s.sendmsg(i32 1, i32 %n)
  call void @llvm.amdgcn.s.ttracedata(i32 %n)
  call void @llvm.amdgcn.s.incperflevel(i32 1)
  call void @llvm.debugtrap()
  %f = bitcast i32 %x to float
  %h = call half @llvm.fptrunc.round.f16.f32(float %f, metadata !"round.upward")
  %ap = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) @lds, i1 false)
  call void @llvm.amdgcn.s.sethalt(i32 0)
  call void (...) @llvm.fake.use(i32 %x)
  store volatile i32 %g, ptr addrspace(1) %q
  store volatile i32 %m, ptr addrspace(1) %q
  store volatile i64 %c, ptr addrspace(1) %q
  store volatile i64 %s, ptr addrspace(1) %q
  store volatile i64 %pc, ptr addrspace(1) %q
  store volatile half %h, ptr addrspace(1) %q
  store volatile i32 %ap, ptr addrspace(1) %q
  ret void
}
