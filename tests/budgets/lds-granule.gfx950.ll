; LDS is allotted in granules: 1,280 bytes on gfx950 (CDNA4, 3.6.5), 1,024 on gfx1201, 2,048 on gfx1250.
; Right result: 2 waves.
target triple = "amdgcn-amd-amdhsa"
@s = internal addrspace(3) global [54612 x i8] poison
define amdgpu_kernel void @k(i32 %i) #0 { %q = getelementptr i8, ptr addrspace(3) @s, i32 %i
 store volatile i8 1, ptr addrspace(3) %q
 ret void }
attributes #0 = { "amdgpu-flat-work-group-size"="256,256" }
