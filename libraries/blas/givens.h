// The rotation that turns (a, b) into (r, 0). The pointer mode decides whether the host or a kernel computes it.
#pragma once

#include <vector_types.h>

#include <cmath>

namespace zluda::libraries::blas {

/// A complex number is two R in a row. c is always real.
template <typename R>
struct Givens {
    R* a;
    R* b;
    R* c;
    R* s;
    bool is_complex;

    __host__ __device__ void compute() const { is_complex ? compute_complex() : compute_real(); }

private:
    /// Leaves r in a, and in b one number from which both c and s follow.
    __host__ __device__ void compute_real() const {
        const R x = *a;
        const R y = *b;
        const bool x_leads = std::abs(x) > std::abs(y);
        const R r = std::copysign(std::hypot(x, y), x_leads ? x : y);
        *c = r == 0 ? 1 : x / r;
        *s = r == 0 ? 0 : y / r;
        *a = r;
        *b = x_leads || r == 0 ? *s : *c == 0 ? 1 : 1 / *c;
    }

    __host__ __device__ void compute_complex() const {
        const R size = std::hypot(a[0], a[1]);
        if (size == 0) {
            *c = s[1] = 0;
            s[0] = 1;
            a[0] = b[0];
            a[1] = b[1];
            return;
        }
        const R norm = std::hypot(size, std::hypot(b[0], b[1]));
        const R phase[] = {a[0] / size, a[1] / size};
        *c = size / norm;
        s[0] = (phase[0] * b[0] + phase[1] * b[1]) / norm;
        s[1] = (phase[1] * b[0] - phase[0] * b[1]) / norm;
        a[0] = phase[0] * norm;
        a[1] = phase[1] * norm;
    }
};

}  // namespace zluda::libraries::blas
