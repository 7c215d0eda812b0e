// The context that a library works in.
#pragma once

#include <cuda.h>

namespace zluda::libraries {

/// The thread's context. If it has none, the first device's primary context becomes current, as in the CUDA runtime.
CUcontext ensure_context();

/// While it lives, this thread may allocate and load code even though a stream is being captured.
class RelaxedCapture {
public:
    RelaxedCapture();
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture();

private:
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace zluda::libraries
