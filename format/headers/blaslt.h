#pragma once

#include "format/headers/halves.h"

#include <cublasLt.h>
