// What a program needs beside its code: a constant table, which is relocated; local memory and a barrier; and a
// shuffle, which is an indirect read.
constant float weights[4] = {1, 2, 3, 4};
kernel void tables(global float *data, local float *shared, int n) {
    int id = get_local_id(0);
    shared[id] = data[id] * weights[n & 3];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[id] = shared[n - id] + intel_sub_group_shuffle(data[id + 3], n ^ id);
}
