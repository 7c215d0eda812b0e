// The rotations that turn (a, b) into (r, 0). The pointer mode decides whether the host or a kernel computes them.
#pragma once

#include <vector_types.h>

#include <cmath>
#include <cstdint>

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

/// The same for (sqrt(d1) x, sqrt(d2) y), with no root: the weights d1 and d2 change instead.
template <typename R>
struct ModifiedGivens {
    R* d1;
    R* d2;
    R* x;
    const R* y;
    R* rotation;  ///< A Form, then H by columns. The elements that the form implies are not stored.

    __host__ __device__ void compute() const {
        R h[4] = {};
        Form form = *d1 < 0 ? give_up() : *d2 * *y == 0 ? kIdentity : eliminate(h);
        if (form != kIdentity) {
            const bool is_first_scaled = rescale(*d1, h[0], h[2], x);
            if (rescale(*d2, h[1], h[3], nullptr) || is_first_scaled) form = kFull;
        }
        rotation[0] = form;
        for (int i = 0; i < 4; ++i) {
            const bool is_on_diagonal = i % 3 == 0;
            if (form == kFull || form == (is_on_diagonal ? kUnitOffDiagonal : kUnitDiagonal)) rotation[1 + i] = h[i];
        }
    }

private:
    enum Form : int8_t { kIdentity = -2, kFull = -1, kUnitDiagonal = 0, kUnitOffDiagonal = 1 };

    __host__ __device__ Form give_up() const {
        *d1 = *d2 = *x = 0;
        return kFull;
    }

    __host__ __device__ Form eliminate(R (&h)[4]) const {
        const R weighted_x = *d1 * *x;
        const R weighted_y = *d2 * *y;
        const bool x_leads = std::abs(weighted_x * *x) > std::abs(weighted_y * *y);
        const R upper = x_leads ? weighted_y / weighted_x : weighted_x / weighted_y;
        const R lower = x_leads ? *y / *x : *x / *y;
        const R growth = 1 + upper * lower;
        if (x_leads ? growth <= 0 : *d2 < 0) return give_up();
        const R old_d1 = *d1;
        *d1 = (x_leads ? old_d1 : *d2) / growth;
        *d2 = (x_leads ? *d2 : old_d1) / growth;
        *x = (x_leads ? *x : *y) * growth;
        h[0] = x_leads ? 1 : upper;
        h[1] = x_leads ? -lower : -1;
        h[2] = x_leads ? upper : 1;
        h[3] = x_leads ? 1 : lower;
        return x_leads ? kUnitDiagonal : kUnitOffDiagonal;
    }

    /// Keeps a weight within the range that BLAS sets, by moving factors into its row of H. Returns whether it had to.
    __host__ __device__ static bool rescale(R& weight, R& left, R& right, R* result) {
        constexpr R kStep = 4096;
        const auto is_small = [&] { return std::abs(weight) * kStep * kStep <= 1; };
        const R old = weight;
        while (weight != 0 && std::isfinite(weight) && (is_small() || std::abs(weight) >= kStep * kStep)) {
            const R factor = is_small() ? 1 / kStep : kStep;
            weight /= factor * factor;
            left *= factor;
            right *= factor;
            if (result) *result *= factor;
        }
        return weight != old;
    }
};

}  // namespace zluda::libraries::blas
