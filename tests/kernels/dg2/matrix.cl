// Matrix products, one from zero and one that accumulates in a loop. matrix.g4 is what scripts/opencl-to-g4
// makes of it, and matrix.igc.g4 is IGC's allocation.
float8 __attribute__((overloadable)) intel_sub_group_f16_f16_matrix_mad_k16(int8 a, int8 b, float8 acc);
__attribute__((intel_reqd_sub_group_size(8)))
kernel void matrix(global const int8 *a, global const int8 *b, global float8 *c, int steps) {
    size_t id = get_global_id(0);
    float8 sum = 0.0f;
    sum = intel_sub_group_f16_f16_matrix_mad_k16(a[id+1], b[id+1], sum);
    for (int k = 0; k < steps; k++)
        sum = intel_sub_group_f16_f16_matrix_mad_k16(a[id + 8 * k], b[id + 8 * k], sum);
    c[id] = sum;
}
