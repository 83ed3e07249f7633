; The descriptor claims enough VGPRs to keep the kernel to the six waves that it asks for at most.
define amdgpu_kernel void @capped(ptr addrspace(1) %p) #0 {
  store i32 0, ptr addrspace(1) %p
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "amdgpu-waves-per-eu"="6,6" }
