// Nested calls, with values and a private array that outlast them.

__attribute__((noinline)) static float leaf(float x, float y) { return x * y + 1.0f; }

__attribute__((noinline)) static float4 middle(float4 v, private float *table, int n) {
  for (int i = 0; i < n; i++)
    v = v.yzwx + leaf(v.x, table[i & 15]);
  return v;
}

kernel void caller(global float4 *data, int n) {
  const uint item = __builtin_amdgcn_workitem_id_x();
  float table[16];
  for (int i = 0; i < 16; i++)
    table[i] = data[i + item].x;
  const float4 kept = data[item];
  if (kept.x > 0)
    data[item] = middle(kept, table, n) + kept * leaf(kept.y, n);
}
