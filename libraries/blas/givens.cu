#include "libraries/blas/givens.h"

using zluda::libraries::blas::Givens;

extern "C" __global__ void rotg_f32(const Givens<float> problem) { problem.compute(); }
extern "C" __global__ void rotg_f64(const Givens<double> problem) { problem.compute(); }
