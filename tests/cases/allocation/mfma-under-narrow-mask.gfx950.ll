; An MFMA writes every lane, whatever EXEC is (CDNA4, 7.1.2). Its result must share no register with a value that
; lanes 16-63 need after the join.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p) #0 {
entry:
 %t = call i32 @llvm.amdgcn.workitem.id.x()
 %q = getelementptr float, ptr addrspace(1) %p, i32 %t
 %v0 = load volatile float, ptr addrspace(1) %q
 %v1 = load volatile float, ptr addrspace(1) %q
 %v2 = load volatile float, ptr addrspace(1) %q
 %v3 = load volatile float, ptr addrspace(1) %q
 %v4 = load volatile float, ptr addrspace(1) %q
 %v5 = load volatile float, ptr addrspace(1) %q
 %v6 = load volatile float, ptr addrspace(1) %q
 %v7 = load volatile float, ptr addrspace(1) %q
 %v8 = load volatile float, ptr addrspace(1) %q
 %v9 = load volatile float, ptr addrspace(1) %q
 %v10 = load volatile float, ptr addrspace(1) %q
 %v11 = load volatile float, ptr addrspace(1) %q
 %v12 = load volatile float, ptr addrspace(1) %q
 %v13 = load volatile float, ptr addrspace(1) %q
 %v14 = load volatile float, ptr addrspace(1) %q
 %v15 = load volatile float, ptr addrspace(1) %q
 %v16 = load volatile float, ptr addrspace(1) %q
 %v17 = load volatile float, ptr addrspace(1) %q
 %v18 = load volatile float, ptr addrspace(1) %q
 %v19 = load volatile float, ptr addrspace(1) %q
 %v20 = load volatile float, ptr addrspace(1) %q
 %v21 = load volatile float, ptr addrspace(1) %q
 %v22 = load volatile float, ptr addrspace(1) %q
 %v23 = load volatile float, ptr addrspace(1) %q
 %c = icmp ult i32 %t, 16
 br i1 %c, label %then, label %join
then:
 %m = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 1.0, float 2.0, <16 x float> zeroinitializer, i32 0, i32 0, i32 0)
 store volatile <16 x float> %m, ptr addrspace(1) %q
 store volatile float %v0, ptr addrspace(1) %q
 store volatile float %v1, ptr addrspace(1) %q
 store volatile float %v2, ptr addrspace(1) %q
 store volatile float %v3, ptr addrspace(1) %q
 store volatile float %v4, ptr addrspace(1) %q
 store volatile float %v5, ptr addrspace(1) %q
 store volatile float %v6, ptr addrspace(1) %q
 store volatile float %v7, ptr addrspace(1) %q
 store volatile float %v8, ptr addrspace(1) %q
 store volatile float %v9, ptr addrspace(1) %q
 store volatile float %v10, ptr addrspace(1) %q
 store volatile float %v11, ptr addrspace(1) %q
 store volatile float %v12, ptr addrspace(1) %q
 store volatile float %v13, ptr addrspace(1) %q
 store volatile float %v14, ptr addrspace(1) %q
 store volatile float %v15, ptr addrspace(1) %q
 store volatile float %v16, ptr addrspace(1) %q
 store volatile float %v17, ptr addrspace(1) %q
 store volatile float %v18, ptr addrspace(1) %q
 store volatile float %v19, ptr addrspace(1) %q
 store volatile float %v20, ptr addrspace(1) %q
 store volatile float %v21, ptr addrspace(1) %q
 store volatile float %v22, ptr addrspace(1) %q
 store volatile float %v23, ptr addrspace(1) %q
 br label %join
join:
 store volatile float %v0, ptr addrspace(1) %q
 store volatile float %v1, ptr addrspace(1) %q
 store volatile float %v2, ptr addrspace(1) %q
 store volatile float %v3, ptr addrspace(1) %q
 store volatile float %v4, ptr addrspace(1) %q
 store volatile float %v5, ptr addrspace(1) %q
 store volatile float %v6, ptr addrspace(1) %q
 store volatile float %v7, ptr addrspace(1) %q
 store volatile float %v8, ptr addrspace(1) %q
 store volatile float %v9, ptr addrspace(1) %q
 store volatile float %v10, ptr addrspace(1) %q
 store volatile float %v11, ptr addrspace(1) %q
 store volatile float %v12, ptr addrspace(1) %q
 store volatile float %v13, ptr addrspace(1) %q
 store volatile float %v14, ptr addrspace(1) %q
 store volatile float %v15, ptr addrspace(1) %q
 store volatile float %v16, ptr addrspace(1) %q
 store volatile float %v17, ptr addrspace(1) %q
 store volatile float %v18, ptr addrspace(1) %q
 store volatile float %v19, ptr addrspace(1) %q
 store volatile float %v20, ptr addrspace(1) %q
 store volatile float %v21, ptr addrspace(1) %q
 store volatile float %v22, ptr addrspace(1) %q
 store volatile float %v23, ptr addrspace(1) %q
 ret void
}
attributes #0 = { nounwind "target-cpu"="gfx950" "amdgpu-agpr-alloc"="0" "amdgpu-num-vgpr"="16" }
