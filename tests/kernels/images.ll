; Image loads, samples, gathers, atomics and stores, with uniform and divergent descriptors, and a ray test.
; targets: gfx1030 gfx1100 gfx1151 gfx1201
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @uniform_image(<8 x i32> %image, <4 x i32> %sampler, float %t) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %s = uitofp i32 %x to float
  %a = call <4 x float> @llvm.amdgcn.image.sample.d.cl.3d.v4f32.f32.f32(i32 15, float %s, float %t, float 1.0, float %t, float %s, float 2.0, float %s, float %t, float 0.5, float %s, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %u = extractelement <4 x float> %a, i32 2
  %b = call <4 x float> @llvm.amdgcn.image.gather4.lz.2d.v4f32.f32(i32 1, float %u, float %t, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %checked = call { <4 x float>, i32 } @llvm.amdgcn.image.load.2d.sl_v4f32i32s.i32(i32 15, i32 %x, i32 3, <8 x i32> %image, i32 1, i32 0)
  %c = extractvalue { <4 x float>, i32 } %checked, 0
  %status = extractvalue { <4 x float>, i32 } %checked, 1
  %y = call i32 @llvm.amdgcn.image.atomic.cmpswap.2d.i32.i32(i32 %status, i32 %x, i32 %x, i32 1, <8 x i32> %image, i32 0, i32 0)
  %sum = fadd <4 x float> %b, %c
  call void @llvm.amdgcn.image.store.2d.v4f32.i32(<4 x float> %sum, i32 15, i32 %x, i32 %y, <8 x i32> %image, i32 0, i32 0)
  ret void
}

define <4 x half> @divergent_image(<8 x i32> %image, <4 x i32> %sampler, half %s, half %t) {
  %a = call <4 x half> @llvm.amdgcn.image.sample.lz.2d.v4f16.f16(i32 15, half %s, half %t, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret <4 x half> %a
}

define <4 x i32> @ray(i64 %node, float %extent, <3 x float> %origin, <3 x float> %direction, <4 x i32> %tree) {
  %hit = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray.i64.v3f32(i64 %node, float %extent, <3 x float> %origin, <3 x float> %direction, <3 x float> %origin, <4 x i32> %tree)
  ret <4 x i32> %hit
}
