// European option prices: full-precision exp, log, sqrt and division. size = options.
#include "compat.h"

constexpr float RATE = 0.02f, VOLATILITY = 0.3f;

// Normal distribution function, Abramowitz and Stegun 26.2.17.
static __device__ float normal_cdf(float d) {
    float k = 1.f / (1.f + 0.2316419f * fabsf(d));
    float poly = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * poly;
    return d > 0 ? 1.f - tail : tail;
}

extern "C" __global__ void blackscholes(int n, const float* spot, const float* strike, const float* years, float* call,
                                        float* put) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float s = spot[i], x = strike[i], t = years[i];
    float spread = VOLATILITY * sqrtf(t);
    float d1 = (logf(s / x) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * t) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread), discounted = x * expf(-RATE * t);
    call[i] = s * n1 - discounted * n2;
    put[i] = discounted * (1.f - n2) - s * (1.f - n1);
}

int main(int argc, char** argv) {
    Bench b("blackscholes", argc, argv, 1 << 20, 8);
    int n = b.size;
    Buffer<float> spot(n), strike(n), years(n), call(n), put(n);
    spot.upload_random(5, 30), strike.upload_random(1, 100), years.upload_random(0.25f, 10);
    b.run([&] { blackscholes<<<blocks_for(n, 128), 128>>>(n, spot.dev, strike.dev, years.dev, call.dev, put.dev); });
    call.download(), put.download();
    for (int i = 0; i < n; i++) {
        double s = spot[i], x = strike[i], t = years[i], spread = VOLATILITY * sqrt(t), discounted = x * exp(-RATE * t);
        double d1 = (log(s / x) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread;
        double want = s * 0.5 * erfc(-d1 * M_SQRT1_2) - discounted * 0.5 * erfc((spread - d1) * M_SQRT1_2);
        b.expect(i, call[i], want, 2e-4), b.expect(i, put[i], want - s + discounted, 2e-4);
    }
    return b.finish();
}
