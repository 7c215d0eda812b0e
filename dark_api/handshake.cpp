#include "dark_api/handshake.h"

#include <algorithm>
#include <bit>
#include <string>

namespace zluda::dark_api {
namespace {

constexpr size_t kBlockSize = 16;

// RFC 1319's permutation. No library that is still kept has MD2.
constexpr uint8_t kPiSubstitution[256] = {
    41,  46,  67,  201, 162, 216, 124, 1,   61,  54,  84,  161, 236, 240, 6,   19,  98,  167, 5,   243, 192, 199,
    115, 140, 152, 147, 43,  217, 188, 76,  130, 202, 30,  155, 87,  60,  253, 212, 224, 22,  103, 66,  111, 24,
    138, 23,  229, 18,  190, 78,  196, 214, 218, 158, 222, 73,  160, 251, 245, 142, 187, 47,  238, 122, 169, 104,
    121, 145, 21,  178, 7,   63,  148, 194, 16,  137, 11,  34,  95,  33,  128, 127, 93,  154, 90,  144, 50,  39,
    53,  62,  204, 231, 191, 247, 151, 3,   255, 25,  48,  179, 72,  165, 181, 209, 215, 94,  146, 42,  172, 86,
    170, 198, 79,  184, 56,  210, 150, 164, 125, 182, 118, 252, 107, 226, 156, 116, 4,   241, 69,  157, 112, 89,
    100, 113, 135, 32,  134, 91,  207, 101, 230, 45,  168, 2,   27,  96,  37,  173, 174, 176, 185, 246, 28,  70,
    97,  105, 52,  64,  126, 15,  85,  71,  163, 35,  221, 81,  175, 58,  195, 92,  249, 206, 186, 197, 234, 38,
    44,  83,  13,  110, 133, 40,  132, 9,   211, 223, 205, 244, 65,  129, 77,  82,  106, 220, 55,  200, 108, 193,
    171, 250, 36,  225, 123, 8,   12,  189, 177, 74,  120, 136, 149, 139, 227, 99,  232, 109, 233, 203, 213, 254,
    59,  0,   29,  57,  242, 239, 183, 14,  102, 88,  208, 228, 166, 119, 114, 248, 235, 117, 75,  10,  49,  68,
    80,  180, 143, 237, 31,  26,  219, 153, 141, 51,  159, 17,  131, 20};

constexpr Digest kKey = {0x14, 0x6A, 0xDD, 0xAE, 0x53, 0xA9, 0xA7, 0x52,
                         0xAA, 0x08, 0x41, 0x36, 0x0B, 0xF5, 0x5A, 0x9F};

template <typename... Fields>
std::string bytes_of(const Fields&... fields) {
    std::string bytes;
    (bytes.append(reinterpret_cast<const char*>(&fields), sizeof(Fields)), ...);
    return bytes;
}

Digest md2_checksum(std::string_view padded) {
    Digest checksum{};
    uint8_t last = 0;
    for (size_t index = 0; index < padded.size(); ++index) {
        last = checksum[index % kBlockSize] ^= kPiSubstitution[static_cast<uint8_t>(padded[index]) ^ last];
    }
    return checksum;
}

/// RFC 2104.
Digest hmac_md2(const std::string& message) {
    const auto padded_key = [](uint8_t pad) {
        Digest key = kKey;
        for (uint8_t& byte : key) byte ^= pad;
        return bytes_of(key);
    };
    return md2(padded_key(0x5c) + bytes_of(md2(padded_key(0x36) + message)));
}

}  // namespace

Digest md2(std::string_view message) {
    std::string padded(message);
    const size_t padding = kBlockSize - message.size() % kBlockSize;
    padded.append(padding, static_cast<char>(padding));
    padded += bytes_of(md2_checksum(padded));

    constexpr int kRounds = 18;
    std::array<uint8_t, 3 * kBlockSize> state{};
    for (size_t block = 0; block < padded.size(); block += kBlockSize) {
        for (size_t index = 0; index < kBlockSize; ++index) {
            state[kBlockSize + index] = padded[block + index];
            state[2 * kBlockSize + index] = state[kBlockSize + index] ^ state[index];
        }
        uint8_t carried = 0;
        for (int round = 0; round < kRounds; ++round) {
            for (uint8_t& byte : state) carried = byte ^= kPiSubstitution[carried];
            carried += round;
        }
    }
    Digest digest;
    std::copy_n(state.begin(), digest.size(), digest.begin());
    return digest;
}

Digest answer(const Handshake& handshake) {
    // The runtime asks three times, with its version plus 0, 1 and 2. Only the last answer depends on the question.
    using Words = std::array<uint64_t, 2>;
    switch (handshake.runtime_version % 10) {
    case 0: return std::bit_cast<Digest>(Words{0x3341181C03CB675C, 0x8ED383AA1F4CD1E8});
    case 1: return std::bit_cast<Digest>(Words{0x1841181C03CB675C, 0x8ED383AA1F4CD1E8});
    default: break;
    }
    std::string message = bytes_of(handshake.driver_version, handshake.runtime_version, handshake.process,
                                   handshake.thread, handshake.runtime_table, handshake.handshake_table,
                                   handshake.handshake_function, handshake.unix_seconds);
    for (const Handshake::Device& device : handshake.devices) {
        message += bytes_of(device.uuid, device.pci_domain, device.pci_bus, device.pci_device);
    }
    return hmac_md2(message);
}

}  // namespace zluda::dark_api
