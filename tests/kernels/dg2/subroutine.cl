// A subroutine with a divergent loop, called twice, once under a mask. subroutine.g4 is what
// `IGC_FunctionControl=2 scripts/opencl-to-g4 --simd 16` makes of it, and subroutine.igc.g4 is IGC's allocation.
__attribute__((noinline)) float shape(float x, int n) {
    float sum = x;
    for (int i = 0; i < n; i++) {
        if (sum > 100.0f) return sum;
        sum = sum * x + 1.0f;
    }
    return sum - x;
}
kernel void subroutine(global float *data, global const int *counts) {
    size_t id = get_global_id(0);
    float kept = data[id + 64];
    float x = shape(data[id], counts[id]);
    if (x > kept) x += shape(kept, counts[id + 1]);
    data[id] = x + kept;
}
