// The libraries take 16-bit floats only by pointer, so their long headers can stay out.
#pragma once

#define __CUDA_BF16_H__
#define __CUDA_FP16_H__
struct __half;
struct __nv_bfloat16;
