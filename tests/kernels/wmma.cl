// Dense and sparse WMMA; on gfx1250, with more accumulators than an encoding can name, and with scales.
// targets: gfx1100 gfx1151 gfx1201 gfx1250
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define ITEM __builtin_amdgcn_workitem_id_x()
#define EACH(count) _Pragma("unroll") for (int i = 0; i < count; i++)
#define ACCUMULATE(name, type, count, input, product)                                                              \
  __attribute__((amdgpu_flat_work_group_size(64, 128))) kernel void name(global type *sums, global input *in, int n) { \
    type sum[count];                                                                                               \
    EACH(count) sum[i] = sums[ITEM + 128 * i];                                                                     \
    for (int k = 0; k < n; k++) {                                                                                  \
      const input a = in[ITEM + 128 * k], b = in[ITEM + 128 * k + 1];                                              \
      EACH(count) sum[i] = product;                                                                                \
    }                                                                                                              \
    EACH(count) sums[ITEM + 128 * i] = sum[i];                                                                     \
  }

#ifdef __gfx1250__
ACCUMULATE(dense, float8, 50, half16, __builtin_amdgcn_wmma_f32_16x16x32_f16(0, a, 0, b, 0, sum[i], 0, 0))
ACCUMULATE(scaled, float8, 50, int16,
           __builtin_amdgcn_wmma_scale_f32_16x16x128_f8f6f4(0, a, 0, b, 0, sum[i], 0, 0, a[i & 15], 0, 0, b.y, 0, 0))
#elif defined(__GFX11__) && WAVE_SIZE == 32
ACCUMULATE(dense, float8, 34, half16, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sum[i]))
ACCUMULATE(halves, half16, 8, half16, __builtin_amdgcn_wmma_f16_16x16x16_f16_tied_w32(a, b, sum[i], 1))
#elif defined(__GFX11__)
ACCUMULATE(dense, float4, 66, half16, __builtin_amdgcn_wmma_f32_16x16x16_f16_w64(a, b, sum[i]))
#elif WAVE_SIZE == 32
ACCUMULATE(dense, float8, 34, half8, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, sum[i]))
ACCUMULATE(sparse, float8, 8, half16, __builtin_amdgcn_swmmac_f32_16x16x32_f16_w32(a.lo, b, sum[i], k))
#else
ACCUMULATE(dense, float4, 66, half4, __builtin_amdgcn_wmma_f32_16x16x16_f16_w64_gfx12(a, b, sum[i]))
ACCUMULATE(sparse, float4, 8, half8, __builtin_amdgcn_swmmac_f32_16x16x32_f16_w64(a.lo, b, sum[i], k))
#endif
