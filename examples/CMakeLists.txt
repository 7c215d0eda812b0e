# With no flags at all, as a newcomer would build them.
zluda_cuda_program(mandelbrot SOURCES mandelbrot.cu)
zluda_cuda_program(noise SOURCES noise.cu)
add_custom_target(examples DEPENDS cuda_mandelbrot cuda_noise)
