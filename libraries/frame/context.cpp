#include "libraries/frame/context.h"

#include "libraries/frame/error.h"

namespace zluda::libraries {

CUcontext ensure_context() {
    CUcontext context = nullptr;
    if (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context) return context;
    CUdevice device = 0;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    return context;
}

RelaxedCapture::RelaxedCapture() { check(cuThreadExchangeStreamCaptureMode(&mode_)); }

RelaxedCapture::~RelaxedCapture() { cuThreadExchangeStreamCaptureMode(&mode_); }

}  // namespace zluda::libraries
