// cuBLAS: the current API, the legacy one and cuBLASXt.
#pragma once

#include "format/headers/halves.h"

#include <cublas.h>
// That header only renames the current functions, to the symbols of the legacy ones.
#define CUBLAS_V2_H_
#include <cublasXt.h>
