; The tile can stay in the callee-saved a[32:63]: 96 registers, 5 waves.
define void @pause() noinline #0 {
  call void @llvm.amdgcn.s.sleep(i32 1)
  ret void
}

define amdgpu_kernel void @hold(ptr addrspace(1) %out) #0 {
  %tile = call <32 x i32> asm sideeffect "; tile in $0", "=a"()
  call void @pause()
  call void asm sideeffect "; tile from $0", "a"(<32 x i32> %tile)
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="256,256" }
