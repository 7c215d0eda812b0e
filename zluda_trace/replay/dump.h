// A dumped launch on disk. Every function throws DumpError, with the file at fault.
#pragma once

#include <string>
#include <vector>

#include "zluda_trace/dump/launch_record.h"

namespace zluda::trace {

struct Dump {
    std::string folder;
    LaunchRecord record;

    std::vector<std::string> read_ptx() const;
    /// `file` is the buffer's `before` or `after`. Allocate the buffer on the device first: that is what bounds its
    /// size.
    std::string read_buffer(const LaunchRecord::Buffer& buffer, const std::string& file) const;
};

/// The launch in `folder`, or all that are beneath it, in the order in which they ran. Never none.
std::vector<Dump> find_dumps(const std::string& folder);

}  // namespace zluda::trace
