// With -g, its MIR has debug values that are floats, and memory operands that are constant addresses.
kernel void k(global float *p) {
  local float shared[64];
  int lane = __builtin_amdgcn_workitem_id_x();
  float scale = 2.5f;
  shared[lane] = p[lane] * scale;
  __builtin_amdgcn_s_barrier();
  float first = shared[3];
  shared[9] = first;
  float second = shared[17];
  __builtin_amdgcn_s_barrier();
  p[lane] = first * second + shared[lane];
}
