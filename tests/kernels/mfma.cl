// Dense, sparse, scaled and double-precision MFMA, with more accumulators than there are VGPRs.
// targets: gfx90a gfx942 gfx950
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ITEM __builtin_amdgcn_workitem_id_x()
#define EACH(count) _Pragma("unroll") for (int i = 0; i < count; i++)
#define ACCUMULATE(name, type, count, product)                                                                    \
  __attribute__((amdgpu_flat_work_group_size(64, 256))) kernel void name(global type *sums, global int8 *in, int n) { \
    type sum[count];                                                                                              \
    EACH(count) sum[i] = sums[ITEM + 256 * i];                                                                    \
    for (int k = 0; k < n; k++) {                                                                                 \
      const int8 a = in[ITEM + 256 * k], b = in[ITEM + 256 * k + 1];                                              \
      EACH(count) sum[i] = product;                                                                               \
      if (a.x < 0)                                                                                                \
        sum[1] *= sum[0].x;                                                                                       \
    }                                                                                                             \
    EACH(count) sums[ITEM + 256 * i] = sum[i];                                                                    \
  }

typedef float float32 __attribute__((ext_vector_type(32)));

ACCUMULATE(dense, float32, 11, __builtin_amdgcn_mfma_f32_32x32x1f32(a[i & 7], b.y, sum[i], 0, 0, 0))
ACCUMULATE(chained, float16, 20, __builtin_amdgcn_mfma_f32_32x32x2f32(a.x, b.y, sum[(i + 1) % 20], 0, 0, 0))
ACCUMULATE(doubles, double4, 40, __builtin_amdgcn_mfma_f64_16x16x4f64(a[i & 7], b.y, sum[i], 0, 0, 0))
#ifndef __gfx90a__
ACCUMULATE(sparse, int16, 20, __builtin_amdgcn_smfmac_i32_32x32x32_i8(a.xy, b.lo, sum[i], a.z, 0, 0))
#endif
#ifdef __gfx950__
ACCUMULATE(scaled, float16, 20,
           __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(a, b, sum[i], 0, 2, 0, a.x, 1, b.y))
#endif

#ifdef __gfx90a__
#define MFMA_4X4 "v_mfma_f32_4x4x1f32"
#else
#define MFMA_4X4 "v_mfma_f32_4x4x1_16b_f32"
#endif

kernel void accumulators_in_assembly(global float4 *data) {
  float4 sum = data[ITEM];
  float one;
  __asm volatile(MFMA_4X4 " %0, %1, %1, %0" : "+a"(sum) : "v"(data[64].x));
  __asm volatile("v_accvgpr_write_b32 %0, 1" : "={a9}"(one) : : "a0", "a1");
  data[ITEM] = __builtin_amdgcn_mfma_f32_4x4x1f32(one, sum.y, (float4)0, 0, 0, 0) + sum;
}
