// Virtual, indirect, tail and recursive calls; arguments on the stack; a stack that grows and is realigned.

#define DEVICE __attribute__((device))
#define CALLED __attribute__((device, noinline))
#define KERNEL extern "C" __attribute__((global)) void
#define ITEM __builtin_amdgcn_workitem_id_x()

struct Shape {
  float size;
  DEVICE virtual float area(float scale) const { return scale; }
};
struct Square : Shape {
  DEVICE float area(float scale) const override { return size * size * scale; }
};

KERNEL virtual_calls(Shape **shapes, float *sums, int count) {
  float sum = sums[ITEM], kept = sums[ITEM + 64];
  for (int i = ITEM; i < count && sum < kept; i += 64)
    sum += shapes[i]->area(sum) * kept;
  Square square;
  square.size = sum;
  sums[ITEM] = (count & 1 ? &square : shapes[0])->area(kept);
}

typedef int (*Step)(int, int);

CALLED int tail(int x, int y) { return x * y + 3; }
CALLED int direct_tail(int x, int y) { return x > y ? tail(y, x) : tail(x + 1, y); }
CALLED int indirect_tail(Step step, int x) { return step(x, x + 1); }
DEVICE Step chosen;
CALLED int uniform_tail(int x) { return chosen(x, 7); }
CALLED int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) * fibonacci(n - 2) + 1; }

KERNEL tails(int *data, Step *steps) {
  const int x = data[ITEM];
  data[ITEM] = direct_tail(x, 2) + indirect_tail(steps[x], x) + uniform_tail(x) + steps[0](x, fibonacci(x));
}

typedef float Wide __attribute__((ext_vector_type(32)));
struct Record {
  int fields[40];
};

CALLED Wide many_arguments(Wide a, Wide b, double c) { return a * b + (float)c; }
CALLED Record by_value(Record record, int i) {
  record.fields[i] += record.fields[i + 1];
  return record;
}

KERNEL large_arguments(Wide *wide, Record *records, double c) {
  const Wide a = wide[ITEM], b = wide[ITEM + 64];
  wide[ITEM] = many_arguments(many_arguments(a, b, c), a, c) + b;
  records[ITEM] = by_value(records[ITEM], a[3]);
}

CALLED void fill(int *cells, int count) {
  for (int i = 0; i < count; i++)
    cells[i] = i * count;
}

CALLED int grown(int count) {
  alignas(128) int aligned[8];
  int *cells = (int *)__builtin_alloca(4 * count);
  fill(cells, count);
  fill(aligned, count & 7);
  return cells[count / 2] + aligned[count & 3];
}

CALLED int grown_in_a_loop(int count) {
  int sum = 0;
  for (int round = 1; round < count; round++) {
    int cells[round];
    fill(cells, round);
    sum += cells[sum % round];
  }
  return sum;
}

KERNEL dynamic_stack(int *data, int count) {
  int *cells = (int *)__builtin_alloca(4 * (count + ITEM));
  fill(cells, count);
  data[ITEM] = cells[data[0]] + grown(data[ITEM]) + grown_in_a_loop(count);
}
