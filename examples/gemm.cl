// C = A * B in single precision. A is M x K, B is K x N and C is M x N, all stored by rows.
// M and N are multiples of TILE, and K is a multiple of DEPTH.
//
// A workgroup of 16 x 16 work-items computes one TILE x TILE block of C, and each work-item 8 x 8 of it.
// While the workgroup multiplies one slice of A and B from local memory, the next slice is being loaded.

#define TILE 128
#define DEPTH 8
#define SHARE 8

static void workgroup_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void gemm(global const float *restrict a, global const float *restrict b, global float *restrict c,
                 uint n, uint k) {
  local float a_slice[DEPTH][TILE], b_slice[DEPTH][TILE];

  const uint item = __builtin_amdgcn_workitem_id_x();
  const uint tile_row = __builtin_amdgcn_workgroup_id_y() * TILE;
  const uint tile_column = __builtin_amdgcn_workgroup_id_x() * TILE;
  const uint row = item / 16 * SHARE, column = item % 16 * SHARE;

  // Each work-item fetches four numbers of each slice.
  const uint a_row = item / 2, a_column = item % 2 * 4, b_row = item / 32, b_column = item % 32 * 4;
  a += (size_t)(tile_row + a_row) * k + a_column;
  b += (size_t)b_row * n + tile_column + b_column;
  float4 a_next = *(global const float4 *)a, b_next = *(global const float4 *)b;

  float sums[SHARE][SHARE] = {};
  for (uint done = 0; done < k; done += DEPTH) {
    for (int i = 0; i < 4; i++) {
      a_slice[a_column + i][a_row] = a_next[i];
      b_slice[b_row][b_column + i] = b_next[i];
    }
    workgroup_barrier();

    if (done + DEPTH < k) {
      a_next = *(global const float4 *)(a + done + DEPTH);
      b_next = *(global const float4 *)(b + (size_t)(done + DEPTH) * n);
    }
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
#pragma unroll
      for (int i = 0; i < SHARE; i++)
#pragma unroll
        for (int j = 0; j < SHARE; j++)
          sums[i][j] += a_slice[d][row + i] * b_slice[d][column + j];
    workgroup_barrier();
  }

  c += (size_t)(tile_row + row) * n + tile_column + column;
#pragma unroll
  for (int i = 0; i < SHARE; i++)
#pragma unroll
    for (int j = 0; j < SHARE; j++)
      c[(size_t)i * n + j] = sums[i][j];
}
