// Built as a cubin and as relocatable code, for the tests that look for its PTX.
extern "C" __device__ unsigned twice(unsigned x) { return 2 * x; }

extern "C" __global__ void double_it(unsigned* p, unsigned v) { *p = twice(v); }
