; RDNA2 interpolates with vector instructions that read LDS through M0, and copies straight into LDS.
; targets: gfx1030
target triple = "amdgcn--amdpal"

define amdgpu_ps void @pixel(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 inreg %primitive, float %i, float %j) {
  %half = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %primitive)
  %s = call float @llvm.amdgcn.interp.p2(float %half, float %j, i32 0, i32 0, i32 %primitive)
  %flat = call float @llvm.amdgcn.interp.mov(i32 2, i32 1, i32 0, i32 %primitive)
  %a = call <4 x float> @llvm.amdgcn.image.sample.3d.v4f32.f32(i32 15, float %s, float %j, float %flat, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %red = extractelement <4 x float> %a, i32 0
  %pair = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %red, float %s)
  call void @llvm.amdgcn.exp.compr.v2f16(i32 0, i32 15, <2 x half> %pair, <2 x half> %pair, i1 true, i1 true)
  ret void
}

define amdgpu_cs float @copy(<4 x i32> inreg %buffer, ptr addrspace(3) inreg %local, i32 %offset) {
  call void @llvm.amdgcn.raw.buffer.load.lds(<4 x i32> %buffer, ptr addrspace(3) %local, i32 4, i32 %offset, i32 0, i32 0, i32 0)
  %x = load float, ptr addrspace(3) %local
  ret float %x
}
