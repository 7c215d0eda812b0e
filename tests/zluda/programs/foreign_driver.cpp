// Plays a libcuda.so.1 that is not ours.
extern "C" [[gnu::visibility("default")]] int cuDriverGetVersion(int*) { return 999; }
