// All that cudaEGL.h needs of EGL.
#pragma once

typedef int EGLint;
