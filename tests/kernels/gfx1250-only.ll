; Instructions that only gfx1250 has.
; targets: gfx1250
target triple = "amdgcn-amd-amdhsa"

@lds = addrspace(3) global [256 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %x = load i32, ptr addrspace(1) %q
  call void @llvm.amdgcn.global.load.async.to.lds.b128(ptr addrspace(1) %q, ptr addrspace(3) @lds, i32 0, i32 0)
  call void @llvm.amdgcn.s.wait.asynccnt(i16 0)
  %a = call i32 @llvm.amdgcn.cluster.load.b32.i32(ptr addrspace(1) %q, i32 0, i32 %n)
  %t = call <8 x half> @llvm.amdgcn.global.load.tr.b128.v8f16(ptr addrspace(1) %q)
  call void @llvm.amdgcn.global.prefetch(ptr addrspace(1) %q, i32 0)
  %m = call i32 @llvm.amdgcn.global.load.monitor.b32.i32(ptr addrspace(1) %q, i32 0)
  call void @llvm.amdgcn.s.monitor.sleep(i16 1)
  call void @llvm.amdgcn.s.barrier.init(ptr addrspace(3) @bar, i32 %n)
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @bar)
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @bar, i32 2)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  call void @llvm.amdgcn.s.barrier.leave(i16 1)
  call void @llvm.amdgcn.s.cluster.barrier()
  %ci = call i32 @llvm.amdgcn.cluster.id.x()
  %w = call i32 @llvm.amdgcn.workgroup.id.y()
  %bc = call i32 @llvm.amdgcn.permlane.bcast(i32 %x, i32 %n, i32 %n)
  %ar = call i64 @llvm.amdgcn.ds.atomic.barrier.arrive.rtn.b64(ptr addrspace(3) @lds, i64 1)
  store volatile i32 %a, ptr addrspace(1) %q
  store volatile <8 x half> %t, ptr addrspace(1) %q
  store volatile i32 %m, ptr addrspace(1) %q
  store volatile i32 %ci, ptr addrspace(1) %q
  store volatile i32 %w, ptr addrspace(1) %q
  store volatile i32 %bc, ptr addrspace(1) %q
  store volatile i64 %ar, ptr addrspace(1) %q
  ret void
}

@bar = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison
