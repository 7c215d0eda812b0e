// The matrix instructions of RDNA4 (WMMA) and CDNA (MFMA), which hold each element once. Their mnemonics give the
// shape, and the layout follows from that by section 7.1.4 of the CDNA3 manual. RDNA4's is the same with taller groups
// of rows, but for an order of k that A and B share.
#include <algorithm>

#include "softgpu/executor/semantics/floats.h"
#include "softgpu/executor/semantics/integers.h"
#include "softgpu/executor/translate/arithmetic.h"
#include "softgpu/executor/translate/translate.h"

namespace zluda::softgpu {
namespace {

/// CDNA3's 8-bit floats have a bias greater by one, no -0 and no infinities.
template <u32 kMantissaBits, bool kCdna>
f64 from_float8(u64 bits) {
    constexpr i32 kBias = (1 << (6 - kMantissaBits)) - (kCdna ? 0 : 1);
    const u32 rest = bits & 0x7f;
    if (kCdna ? bits == 0x80 : rest > (kMantissaBits == 3 ? 0x7e : 0x7c)) return NAN;
    const auto field = i32(rest >> kMantissaBits);
    const u32 mantissa = low_bits(rest, kMantissaBits) | (field != 0) << kMantissaBits;
    const bool infinite = !kCdna && kMantissaBits == 2 && rest == 0x7c;
    const f64 size = infinite ? INFINITY : mantissa * power_of_two(std::max(field, 1) - kBias - i32(kMantissaBits));
    return bits & 0x80 ? -size : size;
}

/// A double holds every element exactly, and every sum of integers.
struct Element {
    std::string_view name;
    u32 bits;
    f64 (*read)(u64);
    u64 (*write)(f64) = nullptr;
};

constexpr Element kElements[] = {
    {"f64", 64, [](u64 bits) { return from_bits<f64>(bits); }, [](f64 value) { return to_bits(value); }},
    {"f32", 32, [](u64 bits) -> f64 { return from_bits<f32>(bits); },
     [](f64 value) -> u64 { return to_bits(f32(value)); }},
    {"xf32", 32, [](u64 bits) -> f64 { return from_bits<f32>(bits & 0xffffe000); }},
    {"f16", 16, [](u64 bits) -> f64 { return widen(f16{u16(bits)}); },
     [](f64 value) -> u64 { return to_f16(value).bits; }},
    {"bf16", 16, [](u64 bits) -> f64 { return from_bf16(bits); }, [](f64 value) -> u64 { return to_bf16(f32(value)); }},
    {"i32", 32, [](u64 bits) -> f64 { return i32(bits); }, [](f64 value) -> u64 { return u32(i64(value)); }},
    {"i8", 8, [](u64 bits) -> f64 { return i8(bits); }},
    {"u8", 8, [](u64 bits) { return f64(bits); }},
    {"i4", 4, [](u64 bits) -> f64 { return low_bits(i32(bits), 4); }},
    {"u4", 4, [](u64 bits) { return f64(bits); }},
    {"fp8", 8, from_float8<3, false>},
    {"bf8", 8, from_float8<2, false>},
    {"fp8 cdna", 8, from_float8<3, true>},
    {"bf8 cdna", 8, from_float8<2, true>},
};

struct Product {
    u32 size = 0;  ///< D is square.
    u32 depth = 0;
    u32 blocks = 1;
    u32 lanes = 0;
    u32 group_height = 0;
    u32 sharing_blocks = 1;             ///< So many neighbouring blocks all take A from the same one of them:
    u32 shared_block = 0;               ///< this one.
    std::array<Element, 3> elements{};  ///< Of A, B and C.
    std::array<u32, 2> negate{};        ///< Sign bits to flip in each dword of A and B.
    bool negate_c = false;
    bool absolute_c = false;
    bool constant_c = false;
    bool clamp = false;
};

constexpr u32 kMostInputs = 512;
constexpr u32 kMostOutputs = 2048;

/// An item of a lane: its registers are one little-endian array of them.
struct Place {
    u32 lane, item;

    u32* dword(Wave& wave, u32 first, u32 bits, u32 next = 0) const {
        return &wave.vector[first + item * bits / 32 + next + lane / kLanes * kUpperHalf].lane[lane % kLanes];
    }

    u64 read(Wave& wave, u32 first, u32 bits, u32 flip = 0) const {
        if (bits == 64) return *dword(wave, first, bits) | u64{*dword(wave, first, bits, 1) ^ flip} << 32;
        return low_bits((*dword(wave, first, bits) ^ flip) >> item * bits % 32, bits);
    }

    void write(Wave& wave, u32 first, u32 bits, u64 value) const {
        const u32 shift = item * bits % 32;
        u32& low = *dword(wave, first, bits);
        low = (bits < 32 ? low & ~(0xffffU << shift) : 0) | u32(value) << shift;
        if (bits == 64) *dword(wave, first, bits, 1) = u32(value >> 32);
    }
};

/// Calls `visit` with the index in D[block][row][column] and the place of each element.
template <typename Visit>
void for_each_output(const Product& product, Visit visit) {
    const u32 size = product.size;
    const u32 height = product.group_height;
    const u32 blocks_per_item = std::max(product.lanes * height / (size * size), 1U);
    const u32 groups_per_item = product.lanes / blocks_per_item / size;
    const u32 items_per_block = size / groups_per_item;
    for (u32 block = 0; block < product.blocks; ++block) {
        for (u32 row = 0; row < size; ++row) {
            const u32 item =
                row % height + row / (height * groups_per_item) * height + block / blocks_per_item * items_per_block;
            const u32 lane = size * (row / height % groups_per_item + block % blocks_per_item * groups_per_item);
            for (u32 column = 0; column < size; ++column)
                visit((block * size + row) * size + column, Place{lane + column, item});
        }
    }
}

void multiply(Wave& wave, const Step* step) {
    const auto& product = step->details<Product>();
    const u32 size = product.size;
    const u32 items = product.depth * size * product.blocks / product.lanes;

    // inputs[0] is A[block][k][row] and inputs[1] is B[block][k][column].
    f64 inputs[2][kMostInputs];
    for (u32 number = 0; number < 2; ++number) {
        const Element& element = product.elements[number];
        for (u32 line = 0; line < product.blocks * product.depth; ++line) {
            const u32 k = line % product.depth;
            u32 block = line / product.depth;
            if (number == 0) block += product.shared_block - block % product.sharing_blocks;
            const u32 lane = size * (block + product.blocks * (k / items));
            for (u32 n = 0; n < size; ++n) {
                inputs[number][line * size + n] = element.read(
                    Place{lane + n, k % items}.read(wave, step->source[number], element.bits, product.negate[number]));
            }
        }
    }

    const Element& output = product.elements[2];
    f64 sums[kMostOutputs];
    for_each_output(product, [&](u32 at, Place place) {
        const f64 c =
            output.read(product.constant_c ? step->constant[2] : place.read(wave, step->source[2], output.bits));
        sums[at] = (product.absolute_c ? std::abs(c) : c) * (product.negate_c ? -1 : 1);
    });
    for (u32 line = 0; line < product.blocks * product.depth; ++line) {
        const f64* b = &inputs[1][line * size];
        for (u32 row = 0; row < size; ++row) {
            const f64 a = inputs[0][line * size + row];
            f64* sum = &sums[(line / product.depth * size + row) * size];
            if (output.bits == 64) {
                for (u32 column = 0; column < size; ++column) sum[column] = std::fma(a, b[column], sum[column]);
            } else {
                for (u32 column = 0; column < size; ++column) sum[column] += a * b[column];
            }
        }
    }
    for_each_output(product, [&](u32 at, Place place) {
        place.write(wave, step->destination, output.bits,
                    output.write(product.clamp ? saturate<i32>(i64(sums[at])) : sums[at]));
    });
    SOFTGPU_CONTINUE(wave, step + 1);
}

Element find_element(std::string name, bool is_signed, bool cdna) {
    if (name.starts_with("iu")) name.erase(is_signed ? 1 : 0, 1);
    if (cdna && (name == "fp8" || name == "bf8")) name += " cdna";
    const auto* found = std::ranges::find(kElements, name, &Element::name);
    if (found == std::end(kElements)) unsupported("the software GPU does not have this instruction");
    return *found;
}

}  // namespace

/// "v_wmma_f32_16x16x16_fp8_bf8", "v_mfma_f32_32x32x4_2b_f16"
void translate_spread_matrix(Builder& builder, const Instruction& instruction) {
    if (instruction.has("blgp")) unsupported("broadcasts of B are not supported");
    std::vector<std::string> words(1);
    for (const char character : instruction.mnemonic) {
        if (character == '_') words.emplace_back();
        if (character != '_') words.back() += character;
    }
    const bool cdna = builder.processor().family == Family::cdna3;
    const bool has_blocks = words.at(4).ends_with('b');
    const bool is_integer = words[2] == "i32";
    Product product{.size = u32(std::stoul(words[3])),
                    .depth = u32(std::stoul(words[3].substr(words[3].rfind('x') + 1))),
                    .blocks = has_blocks ? u32(std::stoul(words[4])) : 1,
                    .lanes = builder.processor().lanes(),
                    .group_height = !cdna               ? 8U
                                    : words[2] == "f64" ? 1
                                                        : 4,
                    .sharing_blocks = 1U << instruction.value("cbsz"),
                    .shared_block = u32(instruction.value("abid")),
                    .elements = {find_element(words.at(has_blocks ? 5 : 4), instruction.value("neg_lo", 0, 0), cdna),
                                 find_element(words.back(), instruction.value("neg_lo", 0, 1), cdna),
                                 find_element(words[2], true, cdna)},
                    .negate_c = instruction.value("neg_lo", 0, 2) || instruction.value("neg", 0, 2),
                    .absolute_c = instruction.value("neg_hi", 0, 2) != 0,
                    .clamp = is_integer && instruction.has("clamp")};
    if (product.sharing_blocks > product.blocks || product.shared_block >= product.sharing_blocks) {
        unsupported("CBSZ and ABID name blocks that the instruction does not have");
    }
    for (size_t number = 0; number < 2 && !is_integer; ++number) {
        const i64 high = instruction.value("neg_hi", 0, number) | instruction.value("neg", 0, number);
        product.negate[number] = instruction.value("neg_lo", 0, number) << 15 | high << 31;
    }
    const Operand& addend = instruction.operand(3);
    const u32 bits = product.elements[2].bits;
    const Value c = bits == 16 ? read_repeated(builder, addend, words[2] == "bf16")
                               : builder.read(addend, bits == 64 ? Type::f64 : Type::b32);
    product.constant_c = !c.is_vector;
    builder
        .emit(multiply, {builder.read(instruction.operand(1)), builder.read(instruction.operand(2)), c},
              builder.write(instruction.operand(0)))
        .detail = builder.keep(std::make_shared<Product>(product));
}

}  // namespace zluda::softgpu
