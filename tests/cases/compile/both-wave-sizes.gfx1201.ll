; Run: gpu-passes compile FILE --target gfx1201 -o out.hsaco
; Right result: status 0, as with plain llc, or a refusal of ours that names the two wave sizes.
define amdgpu_kernel void @wide(ptr addrspace(1) %p) #0 {
  store i32 64, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @narrow(ptr addrspace(1) %p) #1 {
  store i32 32, ptr addrspace(1) %p
  ret void
}

attributes #0 = { "target-features"="+wavefrontsize64" }
attributes #1 = { "target-features"="+wavefrontsize32" }
