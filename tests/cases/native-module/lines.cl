// Two kernels, with calls that are inlined through two levels and from another file.
#line 1 "include/helpers.h"
static float fetch(global const volatile float *from, int at) {
  return from[at];
}

static void put_sum(global volatile float *to, global const volatile float *from, int at) {
  float first = fetch(from, at);
  to[at] = first + fetch(from, at + 100);
}

#line 13 "lines.cl"
kernel void twice(global volatile float *to, global const volatile float *from, int count) {
  int lane = __builtin_amdgcn_workitem_id_x();
  put_sum(to, from, lane);
#pragma nounroll
  for (int step = 0; step < count; step++)
    put_sum(to, from, lane * step);
  to[lane + 7] = 0;
}

__attribute__((nodebug)) kernel void undescribed(global volatile float *to) {
  to[__builtin_amdgcn_workitem_id_x()] = 1;
}

kernel void once(global volatile float *to) {
  int lane = __builtin_amdgcn_workitem_id_x();
  to[lane] = fetch(to, lane + 1);
}
