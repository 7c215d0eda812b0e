#include "compiler/client/cache.h"

#include <sha2.h>

#include <array>
#include <initializer_list>
#include <system_error>

#include "compiler/client/wire.h"
#include "support/files.h"
#include "support/log.h"

namespace zluda::compiler {
namespace {

/// An entry is this line, the hash of its key and its content, and the content.
constexpr std::string_view kFormat = "zluda-cpp kernel 1\n";
constexpr size_t kHashDigits = 2 * SHA256_DIGEST_LENGTH;

std::string hash(std::initializer_list<std::string_view> pieces) {
    SHA2_CTX context;
    SHA256Init(&context);
    for (const std::string_view piece : pieces) {
        SHA256Update(&context, reinterpret_cast<const uint8_t*>(piece.data()), piece.size());
    }
    std::array<char, kHashDigits + 1> digits{};
    return SHA256End(&context, digits.data());
}

}  // namespace

Cache::Cache(std::string folder, std::string compiler_build_id)
    : folder_(std::move(folder)), compiler_build_id_(std::move(compiler_build_id)) {}

std::string Cache::key(const Request& request) const {
    // Only a line table depends on where the text came from. So a kernel stays cached when its neighbours change.
    Request essence = request;
    if (!request.options.line_table) {
        for (Unit& unit : essence.units) unit.source = {.text = std::move(unit.source.text)};
    }
    return hash({kFormat, encode(essence), compiler_build_id_});
}

std::optional<Compiled> Cache::load(const std::string& key) const {
    if (folder_.empty()) return std::nullopt;
    const std::string path = concat(folder_of(key), "/", key);
    try {
        const std::string entry = read_file(path);
        if (entry.starts_with(kFormat) && entry.size() > kFormat.size() + kHashDigits) {
            const std::string_view content = std::string_view(entry).substr(kFormat.size() + kHashDigits);
            if (entry.compare(kFormat.size(), kHashDigits, hash({key, content})) == 0) return decode_result(content);
        }
        log::warning("the cached kernel ", path, " is damaged, and will be compiled again");
    } catch (const std::system_error& error) {
        log::debug("not in the cache: ", error.what());
    }
    return std::nullopt;
}

void Cache::store(const std::string& key, const Compiled& compiled) const {
    if (folder_.empty()) return;
    try {
        const std::string content = encode(compiled);
        create_private_folder(folder_of(key));
        write_file_atomically(concat(folder_of(key), "/", key), concat(kFormat, hash({key, content}), content));
    } catch (const std::system_error& error) {
        log::warning("a kernel is not cached: ", error.what(), ". Set ZLUDA_CACHE_DIR to a folder that you can write.");
    }
}

std::string Cache::folder_of(const std::string& key) const { return concat(folder_, "/kernels/", key.substr(0, 2)); }

}  // namespace zluda::compiler
