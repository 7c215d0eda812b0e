#include "libraries/blas/givens.h"

using zluda::libraries::blas::Givens;
using zluda::libraries::blas::ModifiedGivens;

extern "C" __global__ void rotg_f32(const Givens<float> problem) { problem.compute(); }
extern "C" __global__ void rotg_f64(const Givens<double> problem) { problem.compute(); }
extern "C" __global__ void rotmg_f32(const ModifiedGivens<float> problem) { problem.compute(); }
extern "C" __global__ void rotmg_f64(const ModifiedGivens<double> problem) { problem.compute(); }
