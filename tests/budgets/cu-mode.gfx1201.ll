; In CU mode a workgroup has 2 SIMDs and 64 KB of LDS (RDNA4, 2.3). Right result: at most 96 VGPRs, as with plain llc.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p) #0 {
 %t = call i32 @llvm.amdgcn.workitem.id.x()
 %q = getelementptr <4 x i32>, ptr addrspace(1) %p, i32 %t
 %v0 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v1 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v2 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v3 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v4 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v5 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v6 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v7 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v8 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v9 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v10 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v11 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v12 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v13 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v14 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v15 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v16 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v17 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v18 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v19 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v20 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v21 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v22 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v23 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v24 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v25 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v26 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v27 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v28 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v29 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v30 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v31 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v32 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v33 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v34 = load volatile <4 x i32>, ptr addrspace(1) %q
 store volatile <4 x i32> %v0, ptr addrspace(1) %q
 store volatile <4 x i32> %v1, ptr addrspace(1) %q
 store volatile <4 x i32> %v2, ptr addrspace(1) %q
 store volatile <4 x i32> %v3, ptr addrspace(1) %q
 store volatile <4 x i32> %v4, ptr addrspace(1) %q
 store volatile <4 x i32> %v5, ptr addrspace(1) %q
 store volatile <4 x i32> %v6, ptr addrspace(1) %q
 store volatile <4 x i32> %v7, ptr addrspace(1) %q
 store volatile <4 x i32> %v8, ptr addrspace(1) %q
 store volatile <4 x i32> %v9, ptr addrspace(1) %q
 store volatile <4 x i32> %v10, ptr addrspace(1) %q
 store volatile <4 x i32> %v11, ptr addrspace(1) %q
 store volatile <4 x i32> %v12, ptr addrspace(1) %q
 store volatile <4 x i32> %v13, ptr addrspace(1) %q
 store volatile <4 x i32> %v14, ptr addrspace(1) %q
 store volatile <4 x i32> %v15, ptr addrspace(1) %q
 store volatile <4 x i32> %v16, ptr addrspace(1) %q
 store volatile <4 x i32> %v17, ptr addrspace(1) %q
 store volatile <4 x i32> %v18, ptr addrspace(1) %q
 store volatile <4 x i32> %v19, ptr addrspace(1) %q
 store volatile <4 x i32> %v20, ptr addrspace(1) %q
 store volatile <4 x i32> %v21, ptr addrspace(1) %q
 store volatile <4 x i32> %v22, ptr addrspace(1) %q
 store volatile <4 x i32> %v23, ptr addrspace(1) %q
 store volatile <4 x i32> %v24, ptr addrspace(1) %q
 store volatile <4 x i32> %v25, ptr addrspace(1) %q
 store volatile <4 x i32> %v26, ptr addrspace(1) %q
 store volatile <4 x i32> %v27, ptr addrspace(1) %q
 store volatile <4 x i32> %v28, ptr addrspace(1) %q
 store volatile <4 x i32> %v29, ptr addrspace(1) %q
 store volatile <4 x i32> %v30, ptr addrspace(1) %q
 store volatile <4 x i32> %v31, ptr addrspace(1) %q
 store volatile <4 x i32> %v32, ptr addrspace(1) %q
 store volatile <4 x i32> %v33, ptr addrspace(1) %q
 store volatile <4 x i32> %v34, ptr addrspace(1) %q
 ret void
}
attributes #0 = { nounwind "target-cpu"="gfx1201" "target-features"="+cumode" "amdgpu-flat-work-group-size"="1,1024" }
