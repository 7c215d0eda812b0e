// cuRAND's device API (headers only; large initialised tables). The headers also compile for the
// host, which gives the reference: integer streams must match exactly, distributions closely.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand_kernel.h>

#include "check.h"

constexpr int THREADS = 64, DRAWS = 32;

template <class State>
__host__ __device__ void draw(State& state, unsigned* bits, double* reals) {
    for (int k = 0; k < DRAWS; ++k) bits[k] = curand(&state);
    for (int k = 0; k < DRAWS; k += 4) {
        reals[k] = curand_uniform(&state);
        reals[k + 1] = curand_uniform_double(&state);
        reals[k + 2] = curand_normal(&state);
        reals[k + 3] = curand_normal_double(&state);
    }
}
template <class State>
__global__ void seed(State* states) {
    curand_init(2024, threadIdx.x, 5, &states[threadIdx.x]);
}
template <class State>
__global__ void generate(State* states, unsigned* bits, double* reals) {
    State state = states[threadIdx.x];
    draw(state, bits + threadIdx.x * DRAWS, reals + threadIdx.x * DRAWS);
}
template <class State>
void run(const char* what) {
    Device<State> states(THREADS);
    Device<unsigned> bits(THREADS * DRAWS);
    Device<double> reals(THREADS * DRAWS);
    seed<<<1, THREADS>>>(states.p);
    generate<<<1, THREADS>>>(states.p, bits.p, reals.p);
    std::vector<unsigned> want_bits(bits.n);
    std::vector<double> want_reals(reals.n);
    for (int t = 0; t < THREADS; ++t) {
        State state;
        curand_init(2024, t, 5, &state);
        draw(state, &want_bits[t * DRAWS], &want_reals[t * DRAWS]);
    }
    same(what, bits.get(), want_bits);
    near(what, reals.get(), want_reals, 1e-4);
}

__global__ void estimate(unsigned* inside, unsigned* events) {
    curandStatePhilox4_32_10_t state;
    curand_init(7, blockIdx.x * blockDim.x + threadIdx.x, 0, &state);
    unsigned hits = 0;
    for (int i = 0; i < 32; ++i) {
        float4 u = curand_uniform4(&state);
        hits += (u.x * u.x + u.y * u.y <= 1) + (u.z * u.z + u.w * u.w <= 1);
    }
    atomicAdd(inside, hits);
    atomicAdd(events, curand_poisson(&state, 10.0));
}

int main() {
    run<curandStateXORWOW_t>("XORWOW");
    run<curandStatePhilox4_32_10_t>("Philox");
    run<curandStateMRG32k3a_t>("MRG32k3a");
    Device<unsigned> inside(1), events(1);
    estimate<<<16, 256>>>(inside.p, events.p);
    EXPECT(fabs(4.0 * inside.get()[0] / (4096 * 64) - M_PI) < 0.015);
    EXPECT(fabs(events.get()[0] / 4096.0 - 10) < 0.25);
    return finish();
}
