; Run: gpu-passes compile FILE --target gfx1250 --emit asm -o out.s
; Right result: no s_set_vgpr_msb directly follows an s_setreg of MODE; an s_nop between them is enough. The CDNA5
; manual says that the pair may give a wrong result.
define amdgpu_kernel void @rounded(ptr addrspace(1) %p) #0 {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <288 x float>, ptr addrspace(1) %p, i32 %lane
  %rows = load volatile <288 x float>, ptr addrspace(1) %at, align 16
  call void @llvm.amdgcn.s.setreg(i32 30721, i32 1)
  %squares = fmul <288 x float> %rows, %rows
  store volatile <288 x float> %squares, ptr addrspace(1) %at, align 16
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="32,32" }
