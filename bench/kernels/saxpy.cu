// y = a*x + y: streaming memory, very short waves. size = elements.
#include "compat.h"

extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

int main(int argc, char** argv) {
    Bench b("saxpy", argc, argv, 1 << 20, 100);
    int n = b.size;
    Buffer<float> x(n), y(n);
    for (int i = 0; i < n; i++) x[i] = float(random_bits() % 64), y[i] = float(i % 1000);  // sums stay exact
    x.upload(), y.upload();
    b.run([&] { saxpy<<<blocks_for(n, 256), 256>>>(n, 0.5f, x.dev, y.dev); });
    y.download();
    for (int i = 0; i < n; i++) b.expect(i, y[i], i % 1000 + 0.5 * x[i] * b.launches());
    return b.finish();
}
