// NCCL only has to load, since frameworks link it even when they use one device. It can say why it does nothing.
#include "libraries/frame/error.h"
#include "libraries/nccl/api.h"

namespace zluda::libraries::nccl {

void api::ncclGetVersion(int* version) { pointee(version) = NCCL_VERSION_CODE; }

const char* api::ncclGetErrorString(ncclResult_t result) {
    switch (result) {
    case ncclSuccess: return "no error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage: zluda-cpp does not support NCCL";
    default: return "unknown result code";
    }
}

const char* api::ncclGetLastError(ncclComm_t) { return "zluda-cpp does not support NCCL"; }

}  // namespace zluda::libraries::nccl
