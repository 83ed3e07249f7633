; Every kind of argument, with what OpenCL's compiler says of it, and the attributes that reach the metadata.
target triple = "amdgcn-amd-amdhsa"

%"struct.a b" = type { i8, double, [3 x i16] }
%packed = type <{ i8, i32 }>

@handle = addrspace(1) externally_initialized constant { ptr, i32, i32 } zeroinitializer, section ".amdgpu.kernel.runtime.handle"

define amdgpu_kernel void @layout(i1 %flag, i8 zeroext %byte, i24 %odd, <3 x i8> %three, half %h, <3 x float> %v, i128 %wide,
    %"struct.a b" %whole, %packed %tight, {} %empty, [2 x <2 x bfloat>] %array, ptr addrspace(7) %fat, <2 x ptr> %pointers,
    ptr addrspace(4) byref(%"struct.a b") align 32 %"by, reference", ptr addrspace(4) byref(ptr addrspace(1)) %indirect, i8) #0 {
  ret void
}

define amdgpu_kernel void @pointers(ptr %flat, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias writeonly %out,
    ptr addrspace(4) noalias readnone %unused, ptr addrspace(3) align 16 %local, ptr addrspace(3) %bytes, ptr addrspace(5) %private,
    ptr addrspace(6) dereferenceable(8) %short, i32 range(i32 0, 7) "key"="a, b" %count) #1 {
  ret void
}

define protected amdgpu_kernel void @opencl(ptr addrspace(1) %a, ptr addrspace(4) %b, ptr addrspace(4) %c, ptr addrspace(1) %d, ptr addrspace(1) %e) #2
    !kernel_arg_name !1 !kernel_arg_type !2 !kernel_arg_base_type !3 !kernel_arg_access_qual !4 !kernel_arg_type_qual !5
    !reqd_work_group_size !6 !work_group_size_hint !6 !vec_type_hint !7 !associated !9 {
  ret void
}

define weak amdgpu_kernel void @nothing() #3 !reqd_work_group_size !6 {
  ret void
}

attributes #0 = { "amdgpu-no-implicitarg-ptr" "uniform-work-group-size"="false" "amdgpu-cluster-dims"="1024,1024,1024" }
attributes #1 = { "amdgpu-no-heap-ptr" "amdgpu-no-queue-ptr" "amdgpu-max-num-workgroups"="4,4294967295,2" "device-init" }
attributes #2 = { "amdgpu-flat-work-group-size"="64,64" "uniform-work-group-size"="true" "amdgpu-cluster-dims"="2,1,2" "amdgpu-no-hostcall-ptr" }
attributes #3 = { "amdgpu-implicitarg-num-bytes"="0" "amdgpu-cluster-dims"="0,0,0" }

!opencl.ocl.version = !{!0}
!llvm.printf.fmts = !{!8}

!0 = !{i32 2, i32 0}
!1 = !{!"a", !"true", !"", !"12"}
!2 = !{!"my_float*", !"image2d_t", !"sampler_t", !"int", !"queue_t"}
!3 = !{!"float*", !"image2d_t", !"sampler_t", !"int", !"queue_t"}
!4 = !{!"none", !"read_only", !"none", !"write_only", !"none"}
!5 = !{!"restrict const volatile", !"", !"", !"pipe", !""}
!6 = !{i32 16, i32 2, i32 2}
!7 = !{<4 x i16> poison, i32 0}
!8 = !{!"1:1:4:%d: \22a, b\22\5Cn"}
!9 = !{ptr addrspace(1) @handle}
