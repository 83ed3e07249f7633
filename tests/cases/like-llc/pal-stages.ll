; Shaders, whose registers and scratch go into PAL's metadata.
; targets: gfx1030 gfx1100 gfx1151 gfx1201
target triple = "amdgcn--amdpal"

define amdgpu_ps float @pixel(i32 inreg %table, i32 inreg %mask, <2 x float> %centre, <2 x float> %unused, i32 %n) "InitialPSInputAddr"="6" {
  %a = alloca [300 x float], addrspace(5)
  %at = getelementptr float, ptr addrspace(5) %a, i32 %n
  %x = extractelement <2 x float> %centre, i32 0
  store volatile float %x, ptr addrspace(5) %at
  ret float %x
}

define amdgpu_cs void @compute(i32 inreg %table, <3 x i32> inreg %group, <3 x i32> %lane) {
  %callee = inttoptr i32 %table to ptr
  call amdgpu_gfx void %callee()
  ret void
}

define amdgpu_gs void @geometry(<8 x i32> inreg %a, i32 inreg %table, i32 %n) {
  %b = alloca [300 x float], addrspace(5)
  %at = getelementptr float, ptr addrspace(5) %b, i32 %n
  store volatile float 1.0, ptr addrspace(5) %at
  ret void
}

define amdgpu_gfx void @helper() noinline {
  %a = alloca i32, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %a
  ret void
}

!amdgpu.pal.metadata.msgpack = !{!0}
!0 = !{!"\81\AEamdpal.version\92\03\00"}
