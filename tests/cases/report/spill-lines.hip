// `bias` is loaded on line 10 and read on line 20, and `acc` is live through the loop between them.
// Together they take 128 registers, which is all that workgroups of 1,024 leave.

#define TID __builtin_amdgcn_workitem_id_x()
typedef float f4 __attribute__((ext_vector_type(4)));
extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 1024)))
void tile(const f4* __restrict a, const f4* __restrict b, const f4* bias_in, f4* out, int k) {
  f4 bias[16], acc[16];
#pragma unroll
  for (int i = 0; i < 16; i++) bias[i] = ((const volatile f4*)bias_in)[i * 1024 + TID];
  for (int i = 0; i < 16; i++) acc[i] = 0;
#pragma nounroll
  for (int j = 0; j < k; j++) {
    f4 x = a[j * 1024 + TID];
#pragma unroll
    for (int i = 0; i < 16; i++) acc[i] += x * b[j * 16 + i];
  }
#pragma unroll
  for (int i = 0; i < 16; i++)
    out[i * 1024 + TID] = acc[i] + bias[i];
}
