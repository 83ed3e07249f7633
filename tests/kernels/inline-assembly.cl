// Inline assembly with a tie, an early clobber, a fixed register and clobbers.

kernel void with_assembly(global uint *data, uint seed) {
  const uint item = __builtin_amdgcn_workitem_id_x();
  uint a = data[item], b = data[item + 64], early, scalar;
  __asm volatile("v_xor_b32 %0, %1, %0" : "+v"(a) : "v"(b));
  __asm volatile("v_not_b32 %0, %1\n v_and_b32 %0, %0, %2" : "=&v"(early) : "v"(a), "v"(b));
  __asm volatile("v_mov_b32 v1, 0\n s_not_b32 %0, %1" : "=s"(scalar) : "{s12}"(__builtin_amdgcn_readfirstlane(seed))
                 : "v1", "vcc", "scc");
  data[item] = a + b + early + scalar;
}
