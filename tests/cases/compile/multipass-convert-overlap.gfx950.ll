; Run: gpu-passes compile FILE --target gfx950 --verify --emit asm -o out.s
; Right result: the six result registers of v_cvt_scalef32_2xpk16_fp6_f32 overlap none of its sources, because it
; runs in several passes. LLVM 22 does not mark that; later LLVM does.
define amdgpu_kernel void @pack(ptr addrspace(1) %p, float %s) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr <16 x float>, ptr addrspace(1) %p, i32 %t
  %a = load volatile <16 x float>, ptr addrspace(1) %q
  %b = load volatile <16 x float>, ptr addrspace(1) %q
  %r = call <6 x i32> @llvm.amdgcn.cvt.scalef32.2xpk16.fp6.f32(<16 x float> %a, <16 x float> %b, float %s)
  store <6 x i32> %r, ptr addrspace(1) %q
  ret void
}
