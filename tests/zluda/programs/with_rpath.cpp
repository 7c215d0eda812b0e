// Has a DT_RPATH, which the loader prefers to LD_LIBRARY_PATH. Prints the status of a driver call.
#include <cstdio>

extern "C" int cuDriverGetVersion(int* version);

int main() {
    int version = 0;
    std::printf("%d\n", cuDriverGetVersion(&version));
}
