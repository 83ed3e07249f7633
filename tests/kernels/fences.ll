; Fences whose meaning a trip through MIR would change.
target triple = "amdgcn-amd-amdhsa"

@shared = addrspace(3) global i32 poison

; The first fence is deleted as unreachable, so the scopes appear in another order in the MIR's IR.
define amdgpu_kernel void @scopes(ptr addrspace(1) %p) {
entry:
  br label %live

dead:
  fence syncscope("wavefront") acq_rel
  br label %live

live:
  store i32 1, ptr addrspace(1) %p
  fence syncscope("agent") acq_rel
  store i32 2, ptr addrspace(1) %p
  fence syncscope("workgroup") acq_rel
  store i32 3, ptr addrspace(1) %p
  fence syncscope("wavefront") acq_rel
  ret void
}

define amdgpu_kernel void @address_spaces(ptr addrspace(1) %p, i32 %x) {
  store i32 %x, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(3) @shared
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !0
  %y = load i32, ptr addrspace(3) @shared
  store i32 %y, ptr addrspace(1) %p
  fence syncscope("agent") acq_rel, !mmra !1
  fence seq_cst, !mmra !2
  ret void
}

!0 = !{!"amdgpu-synchronize-as", !"local"}
!1 = !{!"amdgpu-synchronize-as", !"global"}
!2 = !{!0, !1}
