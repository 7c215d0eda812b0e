// The matrix instructions of RDNA4 (WMMA) and CDNA (MFMA), which hold each element once. Their mnemonics give the
// shape, and the layout follows from that by section 7.1.4 of the CDNA3 manual. RDNA4's is the same with taller groups
// of rows, but for an order of k that A and B share.
#include <algorithm>
#include <span>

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

/// An operand's registers are, in each lane, one little-endian array of items. As numbers they lie by item, then by
/// lane; a double holds every element exactly, and every sum of integers.
struct Registers {
    Wave& wave;
    u32 first, items, lanes;

    /// Calls `visit` for each 32 lanes of an item, with the index of their first number, their register, and the
    /// item's first bit in it.
    template <typename Visit>
    void for_each(u32 bits, Visit visit) const {
        for (u32 item = 0; item < items; ++item) {
            for (u32 lane = 0; lane < lanes; lane += kLanes)
                visit(item * lanes + lane, &wave.vector[first + item * bits / 32 + lane / kLanes * kUpperHalf],
                      item * bits % 32);
        }
    }
};

/// `flip` has the sign bits to change in each dword.
template <u32 kBits, auto kRead>
void read_items(const Registers& registers, u32 flip, f64* numbers) {
    registers.for_each(kBits, [=](u32 at, const auto* from, u32 shift) {
        for (u32 n = 0; n < kLanes; ++n) {
            if constexpr (kBits == 64) {
                numbers[at + n] = kRead(from->lane[n] | u64{from[1].lane[n] ^ flip} << 32);
            } else {
                numbers[at + n] = kRead(low_bits((from->lane[n] ^ flip) >> shift, kBits));
            }
        }
    });
}

template <u32 kBits, auto kWrite>
void write_items(const Registers& registers, const f64* numbers) {
    registers.for_each(kBits, [=](u32 at, auto* to, u32 shift) {
        for (u32 n = 0; n < kLanes; ++n) {
            const u64 bits = kWrite(numbers[at + n]);
            to->lane[n] = (kBits < 32 ? to->lane[n] & ~(0xffffU << shift) : 0) | u32(bits) << shift;
            if constexpr (kBits == 64) to[1].lane[n] = u32(bits >> 32);
        }
    });
}

struct Element {
    std::string_view name;
    u32 bits;
    f64 (*read_one)(u64);
    void (*read)(const Registers&, u32, f64*);
    void (*write)(const Registers&, const f64*) = nullptr;
};

template <u32 kBits, auto kRead, auto... kWrite>
constexpr Element format(std::string_view name) {
    return {name, kBits, kRead, read_items<kBits, kRead>, write_items<kBits, kWrite>...};
}

constexpr Element kElements[] = {
    format<64, [](u64 bits) { return from_bits<f64>(bits); }, [](f64 value) { return to_bits(value); }>("f64"),
    format<32, [](u64 bits) -> f64 { return from_bits<f32>(bits); }, [](f64 value) { return to_bits(f32(value)); }>(
        "f32"),
    format<32, [](u64 bits) -> f64 { return from_bits<f32>(bits & 0xffffe000); }>("xf32"),
    format<16, [](u64 bits) -> f64 { return widen(f16{u16(bits)}); }, [](f64 value) { return to_f16(value).bits; }>(
        "f16"),
    format<16, [](u64 bits) -> f64 { return from_bf16(bits); }, [](f64 value) { return to_bf16(f32(value)); }>("bf16"),
    format<32, [](u64 bits) -> f64 { return i32(bits); }, [](f64 value) { return u32(i64(value)); }>("i32"),
    format<8, [](u64 bits) -> f64 { return i8(bits); }>("i8"),
    format<8, [](u64 bits) { return f64(u32(bits)); }>("u8"),
    format<4, [](u64 bits) -> f64 { return low_bits(i32(bits), 4); }>("i4"),
    format<4, [](u64 bits) { return f64(u32(bits)); }>("u4"),
    format<8, from_float8<3, false>>("fp8"),
    format<8, from_float8<2, false>>("bf8"),
    format<8, from_float8<3, true>>("fp8 cdna"),
    format<8, from_float8<2, true>>("bf8 cdna"),
};

/// Four neighbouring sums: where they are among D's numbers, and what is added to the places of k in A's and B's.
struct Strip {
    u32 d, a, b;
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
    std::vector<Strip> strips{};
    std::vector<u32> places_of_k{};

    u32 input_items() const { return depth * size * blocks / lanes; }
};

constexpr u32 kMostInputs = 512;
constexpr u32 kMostOutputs = 2048;

void lay_out(Product& product) {
    const u32 size = product.size;
    const u32 items = product.input_items();
    for (u32 k = 0; k < product.depth; ++k)
        product.places_of_k.push_back(k % items * product.lanes + k / items * product.blocks * size);

    const u32 height = product.group_height;
    const u32 blocks_per_item = std::max(product.lanes * height / (size * size), 1U);
    const u32 groups_per_item = product.lanes / blocks_per_item / size;
    const u32 items_per_block = size / groups_per_item;
    for (u32 block = 0; block < product.blocks; ++block) {
        const u32 block_of_a = block - block % product.sharing_blocks + product.shared_block;
        for (u32 row = 0; row < size; ++row) {
            const u32 item =
                row % height + row / (height * groups_per_item) * height + block / blocks_per_item * items_per_block;
            const u32 lane = size * (row / height % groups_per_item + block % blocks_per_item * groups_per_item);
            for (u32 column = 0; column < size; column += 4)
                product.strips.push_back(
                    {item * product.lanes + lane + column, block_of_a * size + row, block * size + column});
        }
    }
}

void multiply(Wave& wave, const Step* step) {
    const auto& product = step->details<Product>();
    f64 inputs[2][kMostInputs];
    for (u32 number = 0; number < 2; ++number) {
        product.elements[number].read({wave, step->source[number], product.input_items(), product.lanes},
                                      product.negate[number], inputs[number]);
    }

    const Element& output = product.elements[2];
    f64 room[kMostOutputs];
    const std::span sums(room, product.blocks * product.size * product.size);
    const u32 items = sums.size() / product.lanes;
    if (product.constant_c) {
        std::ranges::fill(sums, output.read_one(step->constant[2]));
    } else {
        output.read({wave, step->source[2], items, product.lanes}, 0, room);
    }
    for (f64& c : sums) c = (product.absolute_c ? std::abs(c) : c) * (product.negate_c ? -1 : 1);
    for (const Strip& strip : product.strips) {
        f64 four[4];
        std::copy_n(&sums[strip.d], 4, four);
        for (const u32 k : product.places_of_k) {
            const f64 a = inputs[0][k + strip.a];
            const f64* b = &inputs[1][k + strip.b];
            for (u32 n = 0; n < 4; ++n) four[n] = output.bits == 64 ? std::fma(a, b[n], four[n]) : four[n] + a * b[n];
        }
        std::copy_n(four, 4, &sums[strip.d]);
    }
    if (product.clamp) {
        for (f64& sum : sums) sum = saturate<i32>(i64(sum));
    }
    output.write({wave, step->destination, items, product.lanes}, room);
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
    lay_out(product);
    builder
        .emit(multiply, {builder.read(instruction.operand(1)), builder.read(instruction.operand(2)), c},
              builder.write(instruction.operand(0)))
        .detail = builder.keep(std::make_shared<Product>(product));
}

}  // namespace zluda::softgpu
