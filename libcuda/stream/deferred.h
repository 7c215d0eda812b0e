// Stream work that needs the host when its turn comes: a graph's condition, a copy of pageable memory, a semaphore.
#pragma once

#include <functional>

namespace zluda::driver {

class Stream;

using DeferredWork = std::function<void(Stream& stand_in)>;

/// Returns at once. When `stream` gets here, a thread of the driver's calls `work`, which may block and may submit to
/// the stream that it is given. `stream` goes on when all that is done. An exception becomes the sticky error.
///
/// A HIP callback would not do: it must not call HIP, and one thread runs those of all streams.
void defer(Stream& stream, DeferredWork work);

}  // namespace zluda::driver
