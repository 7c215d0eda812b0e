// Where the parts of an installation are. All are found relative to the running binary, so the tree can move.
#pragma once

#include <string>

namespace zluda::paths {

/// The folder that holds bin/, lib/ and libexec/.
std::string prefix();

/// The folder of libcuda.so.1.
std::string libraries();

/// The folder of the programs that users do not start themselves.
std::string helpers();

/// ZLUDA_CACHE_DIR, else zluda-cpp in the user's cache folder. Empty if there is no home. It may not exist yet.
std::string cache();

}  // namespace zluda::paths
