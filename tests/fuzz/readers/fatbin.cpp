// Any file gives its PTX or a clear error: fat binaries, cubins, host programs and static libraries.
#include "dark_api/image.h"
#include "tests/fuzz/readers/harness.h"

namespace zluda::dark_api {
namespace {

/// Whether `step` came to its end. Any other exception is a fault.
bool succeeds(const auto& step) try {
    step();
    return true;
} catch (const FormatError&) {
    return false;
} catch (const NoPtxError&) {
    return false;
}

void read_module(std::string_view image) {
    succeeds([&] {
        for (const PtxUnit& unit : choose_ptx(image, 86)) unit.text();
    });
    if (kind_of(image) != ImageKind::fatbin) return;
    succeeds([&] {
        for (const FatbinEntry& entry : fatbin_entries(image)) {
            require(entry.contents().size() <= entry.size, "an entry is no larger than it claims");
        }
    });
}

void read_file(std::string_view file) {
    const ImageKind kind = kind_of(file);
    // A wrapper holds addresses, so none is ever taken from a file.
    if (kind == ImageKind::wrapper) return;
    if (kind != ImageKind::host_elf && kind != ImageKind::archive) return read_module(file);
    EmbeddedFatbins found;
    if (!succeeds([&] { found = find_fatbins(file); })) return;
    for (const std::string_view fatbin : found.whole) read_module(fatbin);
    for (const std::string_view fatbin : found.relocatable) read_module(fatbin);
}

}  // namespace
}  // namespace zluda::dark_api

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    zluda::dark_api::read_file({reinterpret_cast<const char*>(bytes), size});
    return 0;
}
