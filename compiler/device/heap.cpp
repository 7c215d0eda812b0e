// malloc and free. The heap starts with a bit for each of its granules. There is no lock, as lanes cannot wait for each
// other here: a small block is claimed within one word of bits, a large one as a run of whole words.
#include "compiler/abi/device_runtime.h"

namespace {

constexpr uint64_t kGranule = 32;
constexpr uint64_t kBitsInWord = 64;
constexpr uint64_t kAll = ~uint64_t{0};
constexpr uint64_t kNone = kAll;

/// Comes before each block, and keeps it aligned to 16 bytes.
struct alignas(16) Header {
    uint64_t granules;
};

uint64_t low_bits(uint64_t count) { return count >= kBitsInWord ? kAll : (uint64_t{1} << count) - 1; }

class Granules {
public:
    explicit Granules(zluda::abi::Heap* heap)
        : heap_(heap),
          bits_(reinterpret_cast<uint64_t*>(heap + 1)),
          words_(heap->capacity / (2 * (sizeof(uint64_t) + kBitsInWord * kGranule)) * 2) {}

    char* address(uint64_t granule) const { return reinterpret_cast<char*>(bits_ + words_) + granule * kGranule; }
    uint64_t total() const { return words_ * kBitsInWord; }

    /// Returns the first granule, or kNone.
    uint64_t claim(uint64_t count) { return count <= kBitsInWord ? claim_small(count) : claim_large(count); }

    void release(uint64_t first, uint64_t count) {
        for (uint64_t done = 0; done < count; done += kBitsInWord) {
            const uint64_t mask = low_bits(count - done) << (first % kBitsInWord);
            // The bits are set, so subtracting clears them; unlike `and`, addition is safe on all memory.
            __scoped_atomic_fetch_add(&bits_[(first + done) / kBitsInWord], -mask, __ATOMIC_RELEASE,
                                      __MEMORY_SCOPE_DEVICE);
        }
    }

private:
    static uint64_t load(const uint64_t& word) {
        return __scoped_atomic_load_n(&word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    }

    bool try_to_set(uint64_t word, uint64_t seen, uint64_t mask) {
        return __scoped_atomic_compare_exchange_n(&bits_[word], &seen, seen | mask, false, __ATOMIC_ACQUIRE,
                                                  __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    }

    /// The bits from which `count` in a row are clear.
    static uint64_t starts_of_gaps(uint64_t taken, uint64_t count) {
        uint64_t starts = ~taken;
        for (uint64_t checked = 1; checked < count;) {
            const uint64_t step = checked < count - checked ? checked : count - checked;
            starts &= starts >> step;
            checked += step;
        }
        return starts;
    }

    uint64_t claim_small(uint64_t count) {
        uint64_t word = load(heap_->next_search);
        for (uint64_t full_words = 0; full_words < words_;) {
            const uint64_t taken = load(bits_[word]);
            const uint64_t starts = starts_of_gaps(taken, count);
            if (starts == 0) {
                word = word + 1 < words_ ? word + 1 : 0;
                ++full_words;
            } else if (try_to_set(word, taken, low_bits(count) << __builtin_ctzll(starts))) {
                __scoped_atomic_store_n(&heap_->next_search, word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
                return word * kBitsInWord + __builtin_ctzll(starts);
            }
        }
        return kNone;
    }

    /// From the top down, away from the small blocks. The last word is claimed whole too, and its rest given back.
    uint64_t claim_large(uint64_t count) {
        const uint64_t needed = (count + kBitsInWord - 1) / kBitsInWord;
        for (uint64_t end = words_; end >= needed;) {
            uint64_t first = end;
            while (end - first < needed && try_to_set(first - 1, 0, kAll)) --first;
            if (end - first == needed) {
                release(first * kBitsInWord + count, needed * kBitsInWord - count);
                return first * kBitsInWord;
            }
            release(first * kBitsInWord, (end - first) * kBitsInWord);
            // A rival that took the very first word will want as many as we do; right below it we would only collide.
            end = first == end && load(bits_[first - 1]) == kAll && end >= 2 * needed ? end - needed : first - 1;
        }
        return kNone;
    }

    zluda::abi::Heap* heap_;
    uint64_t* bits_;
    uint64_t words_;  ///< Even, which keeps the granules aligned.
};

}  // namespace

extern "C" [[gnu::noinline]] void* zluda_malloc(zluda::abi::Heap* heap, uint64_t bytes) {
    Granules granules(heap);
    if (bytes >= granules.total() * kGranule) return nullptr;
    const uint64_t count = (sizeof(Header) + bytes + kGranule - 1) / kGranule;
    const uint64_t first = granules.claim(count);
    if (first == kNone) return nullptr;
    auto* header = reinterpret_cast<Header*>(granules.address(first));
    header->granules = count;
    return header + 1;
}

extern "C" [[gnu::noinline]] void zluda_free(zluda::abi::Heap* heap, void* block) {
    if (block == nullptr) return;
    Granules granules(heap);
    Header* header = static_cast<Header*>(block) - 1;
    granules.release((reinterpret_cast<char*>(header) - granules.address(0)) / kGranule, header->granules);
}
