// Finds the PTX in whatever a program gives to the driver, or a user to a tool.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dark_api/fatbin.h"

namespace zluda::dark_api {

enum class ImageKind : uint8_t {
    text,  ///< Anything else; PTX, one hopes.
    fatbin,
    wrapper,
    cubin,     ///< NVIDIA machine code.
    host_elf,  ///< An executable, a shared library or an object file.
    archive,   ///< A static library.
};

ImageKind kind_of(std::string_view bytes);

/// The driver API takes images with no length. This finds it, and refuses one that runs into unmapped memory.
/// Text comes without its NUL. Throws FormatError.
std::string_view image_at(const void* image);

/// The fat binaries of a wrapper: its own, or after a device link one for each translation unit.
std::vector<std::string_view> fatbins_of(const FatbinWrapper& wrapper);

/// The fat binaries of a host ELF file or a static library, which point into `file`.
struct EmbeddedFatbins {
    std::vector<std::string_view> whole;        ///< Each is a program of its own.
    std::vector<std::string_view> relocatable;  ///< Built with -rdc=true, to be linked with each other.
};
EmbeddedFatbins find_fatbins(std::string_view file);

/// The most that the units of one module may decompress to, together.
inline constexpr uint64_t kMaxModuleBytes = 4 * kMaxEntryBytes;

/// A PTX module that has been chosen but not yet decompressed. It points into the image.
struct PtxUnit {
    std::string name;  ///< For messages.
    FatbinEntry entry;
    /// Of a cubin built with -lineinfo, `entry` is only the section that carries PTX. If the cubin was compressed, that
    /// points in here.
    std::shared_ptr<const std::string> cubin;

    /// Throws FormatError.
    std::string text() const;
};

/// Valid, but it holds only NVIDIA machine code. what() names the remedy.
class NoPtxError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The modules to link for text, a cubin, a fat binary or a wrapper. Throws FormatError or NoPtxError.
/// A wrapper holds addresses, which are followed: never pass one that came from a file.
std::vector<PtxUnit> choose_ptx(std::string_view image, uint32_t architecture);

}  // namespace zluda::dark_api
