; Run: gpu-passes compile FILE --target gfx1250 --emit asm -o out.s
; Right result: `.amdhsa_named_barrier_count 1` and `.set meet.num_named_barrier, 3`, as plain llc prints.
@gates = internal addrspace(3) global [3 x target("amdgcn.named.barrier", 0)] poison

define amdgpu_kernel void @meet() {
  call void @llvm.amdgcn.s.barrier.init(ptr addrspace(3) @gates, i32 4)
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @gates)
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @gates, i32 4)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  ret void
}
