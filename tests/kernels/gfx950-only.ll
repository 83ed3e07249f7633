; Instructions that only gfx950 has.
; targets: gfx950
target triple = "amdgcn-amd-amdhsa"

@lds = addrspace(3) global [256 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n, ptr addrspace(8) %r) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %x = load i32, ptr addrspace(1) %q
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %q, ptr addrspace(3) @lds, i32 16, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %r, ptr addrspace(3) @lds, i32 4, i32 %x, i32 0, i32 0, i32 0)
  %t = call <3 x i32> @llvm.amdgcn.ds.read.tr6.b96.v3i32(ptr addrspace(3) @lds)
  %s = call {i32,i32} @llvm.amdgcn.permlane32.swap(i32 %x, i32 %i, i1 false, i1 false)
  %s1 = extractvalue {i32,i32} %s, 1
  %w = load <6 x i32>, ptr addrspace(1) %q
  %c = call <32 x float> @llvm.amdgcn.cvt.scalef32.pk32.f32.fp6(<6 x i32> %w, float 2.0)
  call void @llvm.amdgcn.ds.gws.barrier(i32 %x, i32 %n)
  %mt = call i64 @llvm.amdgcn.s.memtime()
  call void @llvm.amdgcn.s.dcache.wb()
  call void @llvm.amdgcn.s.waitcnt(i32 0)
  %pk = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float 1.0, float 2.0, i32 %x, i1 true)
  %qs = call <4 x i32> @llvm.amdgcn.mqsad.u32.u8(i64 %mt, i32 %x, <4 x i32> zeroinitializer)
  store volatile <3 x i32> %t, ptr addrspace(1) %q
  store volatile i32 %s1, ptr addrspace(1) %q
  store volatile <32 x float> %c, ptr addrspace(1) %q
  store volatile i32 %pk, ptr addrspace(1) %q
  store volatile <4 x i32> %qs, ptr addrspace(1) %q
  ret void
}
