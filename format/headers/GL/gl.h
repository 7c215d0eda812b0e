// All that cudaGL.h needs of OpenGL.
#pragma once

typedef unsigned int GLenum;
typedef unsigned int GLuint;
