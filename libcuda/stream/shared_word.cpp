#include "libcuda/stream/shared_word.h"

#include <chrono>
#include <thread>

#include "libcuda/entry.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/stream/stream.h"

namespace zluda::driver {
namespace {

/// Pages are never given back, since HIP waits for every stream before it unpins one.
struct FreeWords {
    std::mutex mutex;
    std::vector<SharedWord> words;
};

FreeWords& free_words() {
    static FreeWords& instance = *new FreeWords;
    return instance;
}

SharedWord take_word() {
    struct alignas(4096) Page {
        uint32_t words[1024];
    };
    auto& [mutex, words] = free_words();
    const std::lock_guard lock(mutex);
    if (words.empty()) {
        auto page = std::make_unique<Page>();
        const SharedWord first = SharedWord::register_memory(page.get(), sizeof(Page));
        const size_t count = std::size(page.release()->words);
        for (size_t index = 0; index < count; ++index) words.push_back(first[index]);
    }
    const SharedWord word = words.back();
    words.pop_back();
    word.value() = 0;
    return word;
}

}  // namespace

SharedWord SharedWord::register_memory(void* memory, size_t size) {
    check(hip::HostRegister(memory, size, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    void* on_device = nullptr;
    check(hip::HostGetDevicePointer(&on_device, memory, 0));
    return {static_cast<uint32_t*>(memory), to_address(on_device)};
}

void SharedWord::write_in(Stream& stream, uint32_t value) const {
    check(hip::StreamWriteValue32(stream.submit(), to_pointer(device), value, 0));
}

void SharedWord::hold_up(Stream& stream, uint32_t count) const {
    check(hip::StreamWaitValue32(stream.submit(), to_pointer(device), count, CU_STREAM_WAIT_VALUE_GEQ, UINT32_MAX));
}

OwnedWord::OwnedWord() : SharedWord(take_word()) {}

OwnedWord::~OwnedWord() {
    const std::lock_guard lock(free_words().mutex);
    free_words().words.push_back(*this);
}

void poll_until(const std::function<bool()>& condition) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    while (!condition()) {
        require(is_running(), CUDA_ERROR_DEINITIALIZED, "the process is exiting");
        const Clock::duration waited = Clock::now() - start;
        if (waited < std::chrono::microseconds(100)) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, std::chrono::milliseconds(1)));
        }
    }
}

}  // namespace zluda::driver
