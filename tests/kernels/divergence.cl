// Nested divergent branches, a loop that lanes leave one by one, an atomic, and a vector indexed at run time.

kernel void collatz(global uint *data, global uint *total, global const uint8 *rows, uint limit) {
  const uint item = __builtin_amdgcn_workitem_id_x();
  uint value = data[item], steps = 0;
  uint8 row = rows[item];
  while (value > 1) {
    if (value & 1) {
      if (value > limit)
        break;
      value = 3 * value + data[value & 63];
    } else {
      row[steps & 7] += value;
      value /= 2;
    }
    steps++;
  }
  data[item] = row[limit & 7];
  __sync_fetch_and_add(total, steps);
}
