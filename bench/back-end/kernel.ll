; The kernel that src/main.rs builds, for llc.
target triple = "amdgcn-amd-amdhsa"

@sums = internal addrspace(3) global [256 x float] poison, align 4

define amdgpu_kernel void @normalise(ptr addrspace(1) %x, ptr addrspace(1) %y, i32 %n, i32 %steps) #0 {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = shl i32 %group, 8
  %index = add i32 %first, %item
  %offset32 = shl i32 %index, 4
  %offset = zext i32 %offset32 to i64
  %is_inside = icmp ult i32 %index, %n
  br i1 %is_inside, label %load, label %start

load:
  %from = getelementptr i8, ptr addrspace(1) %x, i64 %offset
  %read = load <4 x float>, ptr addrspace(1) %from
  br label %start

start:
  %loaded = phi <4 x float> [ %read, %load ], [ zeroinitializer, %entry ]
  %initial0 = extractelement <4 x float> %loaded, i32 0
  %initial1 = extractelement <4 x float> %loaded, i32 1
  %initial2 = extractelement <4 x float> %loaded, i32 2
  %initial3 = extractelement <4 x float> %loaded, i32 3
  br label %loop

loop:
  %old0 = phi float [ %initial0, %start ], [ %value0, %loop ]
  %old1 = phi float [ %initial1, %start ], [ %value1, %loop ]
  %old2 = phi float [ %initial2, %start ], [ %value2, %loop ]
  %old3 = phi float [ %initial3, %start ], [ %value3, %loop ]
  %left = phi i32 [ %steps, %start ], [ %fewer, %loop ]
  %square0 = fmul float %old0, %old0
  %factor0 = call float @llvm.fma.f32(float %square0, float -0.5, float 1.0)
  %next0 = call float @llvm.fma.f32(float %factor0, float %old0, float 0.5)
  %least0 = fneg float %square0
  %value0 = call float @llvm.maxnum.f32(float %next0, float %least0)
  %square1 = fmul float %old1, %old1
  %factor1 = call float @llvm.fma.f32(float %square1, float -0.5, float 1.0)
  %next1 = call float @llvm.fma.f32(float %factor1, float %old1, float 0.5)
  %least1 = fneg float %square1
  %value1 = call float @llvm.maxnum.f32(float %next1, float %least1)
  %square2 = fmul float %old2, %old2
  %factor2 = call float @llvm.fma.f32(float %square2, float -0.5, float 1.0)
  %next2 = call float @llvm.fma.f32(float %factor2, float %old2, float 0.5)
  %least2 = fneg float %square2
  %value2 = call float @llvm.maxnum.f32(float %next2, float %least2)
  %square3 = fmul float %old3, %old3
  %factor3 = call float @llvm.fma.f32(float %square3, float -0.5, float 1.0)
  %next3 = call float @llvm.fma.f32(float %factor3, float %old3, float 0.5)
  %least3 = fneg float %square3
  %value3 = call float @llvm.maxnum.f32(float %next3, float %least3)
  %fewer = sub i32 %left, 1
  %more = icmp ne i32 %fewer, 0
  br i1 %more, label %loop, label %add

add:
  %exponent0 = fmul float %value0, 1.5
  %power0 = call float @llvm.amdgcn.exp2.f32(float %exponent0)
  %exponent1 = fmul float %value1, 1.5
  %power1 = call float @llvm.amdgcn.exp2.f32(float %exponent1)
  %exponent2 = fmul float %value2, 1.5
  %power2 = call float @llvm.amdgcn.exp2.f32(float %exponent2)
  %exponent3 = fmul float %value3, 1.5
  %power3 = call float @llvm.amdgcn.exp2.f32(float %exponent3)
  %two = fadd float %power0, %power1
  %three = fadd float %two, %power2
  %sum0 = fadd float %three, %power3
  %own = shl i32 %item, 2
  %place0 = getelementptr i8, ptr addrspace(3) @sums, i32 %own
  store float %sum0, ptr addrspace(3) %place0
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %at1 = xor i32 %own, 256
  %place1 = getelementptr i8, ptr addrspace(3) @sums, i32 %at1
  %other1 = load float, ptr addrspace(3) %place1
  %sum1 = fadd float %sum0, %other1
  %at2 = xor i32 %own, 512
  %place2 = getelementptr i8, ptr addrspace(3) @sums, i32 %at2
  %other2 = load float, ptr addrspace(3) %place2
  %sum2 = fadd float %sum1, %other2
  %at3 = xor i32 %own, 768
  %place3 = getelementptr i8, ptr addrspace(3) @sums, i32 %at3
  %other3 = load float, ptr addrspace(3) %place3
  %sum3 = fadd float %sum2, %other3
  br i1 %is_inside, label %store, label %end

store:
  %scale = call float @llvm.amdgcn.rcp.f32(float %sum3)
  %share0 = fmul float %power0, %scale
  %shares0 = insertelement <4 x float> poison, float %share0, i32 0
  %share1 = fmul float %power1, %scale
  %shares1 = insertelement <4 x float> %shares0, float %share1, i32 1
  %share2 = fmul float %power2, %scale
  %shares2 = insertelement <4 x float> %shares1, float %share2, i32 2
  %share3 = fmul float %power3, %scale
  %shares3 = insertelement <4 x float> %shares2, float %share3, i32 3
  %to = getelementptr i8, ptr addrspace(1) %y, i64 %offset
  store <4 x float> %shares3, ptr addrspace(1) %to
  br label %end

end:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
