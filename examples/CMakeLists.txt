# With no flags at all, as a newcomer would build it.
zluda_cuda_program(mandelbrot SOURCES mandelbrot.cu)
add_custom_target(examples DEPENDS cuda_mandelbrot)
