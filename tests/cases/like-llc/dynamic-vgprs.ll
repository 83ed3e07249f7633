; A compute shader that grows its VGPRs reserves scratch for saving them.
; left to LLVM
; targets: gfx1201
target triple = "amdgcn--amdpal"

define amdgpu_cs void @grows(i32 inreg %table, i32 %n) "amdgpu-dynamic-vgpr-block-size"="16" {
  %a = alloca [300 x float], addrspace(5)
  %at = getelementptr float, ptr addrspace(5) %a, i32 %n
  store volatile float 1.0, ptr addrspace(5) %at
  ret void
}

!amdgpu.pal.metadata.msgpack = !{!0}
!0 = !{!"\81\AEamdpal.version\92\03\06"}
