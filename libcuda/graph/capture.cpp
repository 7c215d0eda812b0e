#include "libcuda/stream/capture.h"

namespace zluda::driver {

// No capture can be running while cuStreamBeginCapture is not supported.
void refuse_unsafe_call_during_capture() {}

}  // namespace zluda::driver
