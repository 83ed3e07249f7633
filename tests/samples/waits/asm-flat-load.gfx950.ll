; Right result: lgkmcnt(0) is added, or the build stops.
; the FLAT load goes to LDS, and only vmcnt is waited for
target triple = "amdgcn-amd-amdhsa"
@l = addrspace(3) global i32 poison
define amdgpu_kernel void @k() {
  %r = call i32 asm sideeffect "flat_load_dword $0, $1\0As_waitcnt vmcnt(0)", "=v,v"(ptr addrspacecast (ptr addrspace(3) @l to ptr))
  store volatile i32 %r, ptr addrspace(3) @l
  ret void
}
