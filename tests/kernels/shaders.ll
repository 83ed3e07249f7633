; The graphics calling conventions: whole-quad mode, kills, exports, and a callable function.
; targets: gfx1100 gfx1151 gfx1201
target triple = "amdgcn--amdpal"

define amdgpu_ps void @pixel(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 inreg %primitive, float %i, float %j) {
entry:
  %parameter = call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 %primitive)
  %half = call float @llvm.amdgcn.interp.inreg.p10(float %parameter, float %i, float %parameter)
  %s = call float @llvm.amdgcn.interp.inreg.p2(float %parameter, float %j, float %half)
  %a = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %s, float %j, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %alpha = extractelement <4 x float> %a, i32 3
  %visible = fcmp ogt float %alpha, 0.0
  br i1 %visible, label %shade, label %helper

helper:
  call void @llvm.amdgcn.wqm.demote(i1 false)
  br label %shade

shade:
  %b = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %alpha, float %i, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %red = extractelement <4 x float> %b, i32 0
  %bright = fcmp ogt float %red, 0.5
  call void @llvm.amdgcn.kill(i1 %bright)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %red, float %s, float %alpha, float 1.0, i1 true, i1 true)
  ret void
}

define amdgpu_gfx float @callable(float %x, float inreg %y) noinline {
  %z = fmul float %x, %y
  ret float %z
}

define amdgpu_cs float @compute(ptr inreg %callee, float inreg %y, float %x) {
  %z = call amdgpu_gfx float %callee(float %x, float inreg %y)
  %w = call amdgpu_gfx float %callee(float %z, float inreg %y)
  %sum = fadd float %w, %x
  ret float %sum
}
