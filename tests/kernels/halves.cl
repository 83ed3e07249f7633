// 16-bit arithmetic, which takes register halves where the target has true16.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void halves(global half *data, global short *counts, int n) {
  const uint item = __builtin_amdgcn_workitem_id_x();
  half a = data[item], b = data[item + 64], c = data[item + 128];
  short count = counts[item];
  for (int i = 0; i < n; i++) {
    a = a * b + c;
    b = a > c ? b * c : b - a;
    count = count * 3 + (short)a;
  }
  data[item] = a;
  data[item + 64] = b;
  counts[item] = count;
}
