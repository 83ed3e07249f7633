// More live values than there are registers.

#define VECTORS 60
#define SCALARS 130

__attribute__((amdgpu_flat_work_group_size(1, 1024)))
kernel void vector_pressure(global float4 *data, int rounds) {
  data += __builtin_amdgcn_workitem_id_x();
  float4 values[VECTORS];
#pragma unroll
  for (int i = 0; i < VECTORS; i++)
    values[i] = data[64 * i];
  for (int round = 0; round < rounds && values[0].x > 0; round++) {
#pragma unroll
    for (int i = 0; i < VECTORS; i++)
      values[i] += values[(i + 7) % VECTORS].yzwx;
  }
#pragma unroll
  for (int i = 0; i < VECTORS; i++)
    data[64 * i] = values[i];
}

kernel void scalar_pressure(global uint *result, constant uint *keys, int rounds) {
  uint values[SCALARS], sum = 0;
#pragma unroll
  for (int i = 0; i < SCALARS; i++)
    values[i] = keys[i];
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < SCALARS; i++)
      sum ^= values[i] *= values[(i + 11) % SCALARS];
  }
  *result = sum;
}
