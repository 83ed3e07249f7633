; The copy of a 32-register tuple has 48 registers for its source and its result.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %u) "amdgpu-num-vgpr"="48" {
  %a = load volatile <32 x float>, ptr addrspace(1) %p
  %b = insertelement <32 x float> %a, float 1.0, i32 %u
  store volatile <32 x float> %b, ptr addrspace(1) %p
  store volatile <32 x float> %a, ptr addrspace(1) %p
  ret void
}
