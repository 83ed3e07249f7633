// Attributes that leave few registers, in kernels with wide tuples, calls, 64-bit division and fixed registers.

#define ITEM __builtin_amdgcn_workitem_id_x()
#define EACH(count) _Pragma("unroll") for (int i = 0; i < count; i++)

__attribute__((noinline)) static long outside(long x, constant long *keys) {
  long values[24];
  EACH(24) values[i] = keys[x + 3 * i];
  while (x > 1 && keys[x] > 0) {
    EACH(24) values[i] += values[(i + 5) % 24] * x;
    x = values[0] & 1 ? outside(x - 1, keys) : x / 2;
  }
  EACH(24) x ^= values[i];
  return x;
}

#define BODY(step)                                                     \
  (global long4 * data, constant long *keys, int rounds) {             \
    long4 values[10];                                                  \
    long uniform[20];                                                  \
    EACH(10) values[i] = data[ITEM + 64 * i];                          \
    EACH(20) uniform[i] = keys[i];                                     \
    for (int round = 0; round < rounds; round++) {                     \
      EACH(20) uniform[i] += uniform[(i + 3) % 20];                    \
      if (values[0].x > uniform[0]) {                                  \
        EACH(10) values[i] += values[(i + 3) % 10].yzwx ^ uniform[i];  \
      } else if (values[1].y) {                                        \
        long x = values[3].z;                                          \
        step;                                                          \
        values[2].x = x;                                               \
      }                                                                \
    }                                                                  \
    EACH(10) data[ITEM + 64 * i] = values[i] + uniform[i + 10];        \
  }

__attribute__((amdgpu_num_vgpr(24), amdgpu_num_sgpr(40))) kernel void few_registers BODY(x /= values[4].x)

__attribute__((amdgpu_waves_per_eu(8, 8), amdgpu_flat_work_group_size(64, 64))) kernel void many_waves
    BODY(x = outside(x, keys))

__attribute__((amdgpu_num_vgpr(32))) kernel void fixed_registers
    BODY(__asm volatile("; %0 %1" : "+{v[6:7]}"(x) : "{s[20:21]}"(uniform[1]) : "v0", "v1", "v16", "s4", "s5", "vcc"))
