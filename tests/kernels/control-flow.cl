// Irreducible loops, large switches, early exits and traps, each uniform and divergent.

#define ITEM __builtin_amdgcn_workitem_id_x()

static inline uint irreducible(global uint *data, uint x) {
  uint y = data[x];
  if (x & 1)
    goto odd;
even:
  y += data[x >> 1];
  if (y > 1000)
    goto third;
odd:
  x = x * 3 + data[y & 255];
  if (x & 4)
    goto even;
  if (x & 8)
    return y;
third:
  data[y & 63] = x--;
  if (x & 16)
    goto odd;
  if (x & 32)
    goto even;
  return x ^ y;
}

#define CASE(n) case n * 3: a = a * n + data[b & 127]; b ^= a >> (n & 7); if (n & 1) break;
#define CASES(n) CASE(n##0) CASE(n##1) CASE(n##2) CASE(n##3) CASE(n##4) CASE(n##5) CASE(n##6) CASE(n##7)

static inline __attribute__((always_inline)) uint interpret(global uint *data, constant uint *code, uint at) {
  uint a = ITEM, b = 1;
  for (;; at++) {
    switch (code[at]) {
      CASES(1) CASES(2) CASES(3)
    case 1: continue;
    case 2: at += code[at + 1]; break;
    case 4: __builtin_trap();
    default: return a + b;
    }
    data[at] = b;
  }
}

kernel void uniform_flow(global uint *data, constant uint *code, uint x) {
  data[ITEM] = interpret(data, code, x) + irreducible(data, x);
}

kernel void divergent_flow(global uint *data, constant uint *code) {
  data[ITEM] = interpret(data, code, ITEM) + irreducible(data, ITEM);
}

kernel void nested_exits(global long *data, int rows, int columns) {
  long best = 0;
  bool found = false, flipped = rows & 1;
  for (int row = ITEM; row < rows && !found; row++) {
    for (int column = 0; column < columns; column++) {
      const long cell = data[row * columns + column];
      if (cell < 0)
        return;
      if (cell == 7)
        goto done;
      flipped ^= cell > best;
      found |= cell % (best + 1) == 3;
      if (found && flipped)
        break;
      best = flipped ? best / cell : cell;
    }
  }
done:
  data[ITEM] = found ? best : flipped;
}
