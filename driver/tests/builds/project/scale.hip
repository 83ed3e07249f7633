#include "runtime.h"

__attribute__((device)) float factor = 2;

__global__ void scale(float *x) {
  x[__builtin_amdgcn_workitem_id_x()] *= factor;
}
