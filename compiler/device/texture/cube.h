// The faces of a cubemap: +x, -x, +y, -y, +z, -z.
#pragma once

#include "compiler/device/texture/texels.h"

namespace zluda::device {

template <typename Number>
struct OnFace {
    int32_t face;
    Number s;
    Number t;
};

template <typename Number>
OnFace<Number> project(Number x, Number y, Number z) {
    const auto size = [](Number value) { return __builtin_elementwise_abs(value); };
    if (size(z) >= size(x) && size(z) >= size(y)) return z < 0 ? OnFace<Number>{5, -x, -y} : OnFace<Number>{4, x, -y};
    if (size(y) >= size(x)) return y < 0 ? OnFace<Number>{3, x, -z} : OnFace<Number>{2, x, z};
    return x < 0 ? OnFace<Number>{1, z, -y} : OnFace<Number>{0, -z, -y};
}

/// Where a direction meets the cube from -1 to 1.
inline Point onto_cube(Point direction) {
    const Point sizes = __builtin_elementwise_abs(direction);
    const float reciprocal = sanitise(__builtin_amdgcn_rcpf(max(sizes.x, max(sizes.y, sizes.z))));
    const auto scaled = [&](float value) { return sanitise(sanitise(value) * reciprocal); };
    return {scaled(direction.x), scaled(direction.y), scaled(direction.z), 0};
}

/// The texel of the next face that lies one step beyond an edge.
inline OnFace<int32_t> cross_edge(OnFace<int32_t> texel, int32_t size) {
    // In half texels from the cube's centre, the texel is folded over the edge.
    const int32_t s = clamp(2 * texel.s + 1 - size, -size, size);
    const int32_t t = clamp(2 * texel.t + 1 - size, -size, size);
    const int32_t sign = texel.face % 2 == 0 ? 1 : -1;
    const int32_t depth = sign * (size - 1);
    // A 1-texel face has the depth 0, which is no obstacle: the edge's axis is the longest.
    const OnFace<int32_t> next = texel.face < 2   ? project(depth, -t, -sign * s)
                                 : texel.face < 4 ? project(s, depth, sign * t)
                                                  : project(sign * s, -t, depth);
    return {next.face, (next.s + size - 1) / 2, (next.t + size - 1) / 2};
}

}  // namespace zluda::device
