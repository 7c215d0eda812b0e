// The driver API as libcuda exports it: every revision of every function, under its own symbol.
#pragma once

#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cudaEGL.h>
#include <cudaGL.h>
#include <cudaProfiler.h>
#include <stdint.h>

// cudaVDPAU.h expects these from vdpau/vdpau.h.
typedef uint32_t VdpDevice;
typedef uint32_t VdpOutputSurface;
typedef uint32_t VdpVideoSurface;
typedef void VdpGetProcAddress;
#include <cudaVDPAU.h>
