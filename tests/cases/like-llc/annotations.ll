; Metadata on instructions, some of which selection merges or makes anew.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) noalias %p, ptr addrspace(1) noalias %q, ptr %flat, i64 %w) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i64, ptr addrspace(1) %p, i32 %lane
  %next = getelementptr i32, ptr addrspace(1) %at, i32 5
  %a = load i64, ptr addrspace(1) %at, !range !0, !noundef !1, !tbaa !2, !alias.scope !5
  %b = load i32, ptr addrspace(1) %next, !nontemporal !8, !noalias !5, !pcsections !9
  %c = atomicrmw fadd ptr %flat, float 1.0 syncscope("agent-one-as") monotonic, !noalias.addrspace !10, !mmra !11, !pcsections !9
  %d = load i32, ptr %flat, !noalias.addrspace !10, !amdgpu.last.use !1, !invariant.load !1
  %e = lshr i64 %w, %a
  call void @llvm.memcpy.p1.p0.i64(ptr addrspace(1) %q, ptr %flat, i64 48, i1 false), !tbaa.struct !12, !alias.scope !5
  store volatile i64 %e, ptr addrspace(1) %q, !mmra !11
  store volatile i32 %b, ptr addrspace(1) %q, !annotation !9
  store volatile float %c, ptr addrspace(1) %q
  store volatile i32 %d, ptr addrspace(1) %q
  call void asm sideeffect "s_nop 0", ""(), !srcloc !13
  call void @llvm.pseudoprobe(i64 1, i64 1, i32 0, i64 -1)
  call void @llvm.amdgcn.sched.group.barrier(i32 2, i32 1, i32 0)
  ret void
}

!0 = !{i64 0, i64 48}
!1 = !{}
!2 = !{!3, !3, i64 0}
!3 = !{!"long", !4, i64 0}
!4 = !{!"root"}
!5 = !{!6}
!6 = distinct !{!6, !7}
!7 = distinct !{!7}
!8 = !{i32 1}
!9 = !{!"marks"}
!10 = !{i32 5, i32 6}
!11 = !{!"amdgpu-synchronize-as", !"global"}
!12 = !{i64 0, i64 8, !2, i64 8, i64 40, !2}
!13 = !{i64 99}
