; A graphics shader's default workgroup is one wave. Right result: no scratch, as with plain llc.
target triple = "amdgcn--amdpal"
define amdgpu_ps void @k(ptr addrspace(1) inreg %p, i32 %t) #0 {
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
 %v35 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v36 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v37 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v38 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v39 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v40 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v41 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v42 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v43 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v44 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v45 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v46 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v47 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v48 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v49 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v50 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v51 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v52 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v53 = load volatile <4 x i32>, ptr addrspace(1) %q
 %v54 = load volatile <4 x i32>, ptr addrspace(1) %q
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
 store volatile <4 x i32> %v35, ptr addrspace(1) %q
 store volatile <4 x i32> %v36, ptr addrspace(1) %q
 store volatile <4 x i32> %v37, ptr addrspace(1) %q
 store volatile <4 x i32> %v38, ptr addrspace(1) %q
 store volatile <4 x i32> %v39, ptr addrspace(1) %q
 store volatile <4 x i32> %v40, ptr addrspace(1) %q
 store volatile <4 x i32> %v41, ptr addrspace(1) %q
 store volatile <4 x i32> %v42, ptr addrspace(1) %q
 store volatile <4 x i32> %v43, ptr addrspace(1) %q
 store volatile <4 x i32> %v44, ptr addrspace(1) %q
 store volatile <4 x i32> %v45, ptr addrspace(1) %q
 store volatile <4 x i32> %v46, ptr addrspace(1) %q
 store volatile <4 x i32> %v47, ptr addrspace(1) %q
 store volatile <4 x i32> %v48, ptr addrspace(1) %q
 store volatile <4 x i32> %v49, ptr addrspace(1) %q
 store volatile <4 x i32> %v50, ptr addrspace(1) %q
 store volatile <4 x i32> %v51, ptr addrspace(1) %q
 store volatile <4 x i32> %v52, ptr addrspace(1) %q
 store volatile <4 x i32> %v53, ptr addrspace(1) %q
 store volatile <4 x i32> %v54, ptr addrspace(1) %q
 ret void
}
attributes #0 = { nounwind "target-cpu"="gfx1201"  }
