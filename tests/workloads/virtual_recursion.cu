// Real calls on the device: virtual functions and function pointers that differ from lane to lane,
// recursion, structures passed by value, and generic pointers into every address space.
#include <new>

#include "check.h"

#define BOTH __host__ __device__

struct Shape {
    BOTH virtual int area() const = 0;
    BOTH virtual int cost(int rate) const { return rate * area(); }
    BOTH virtual ~Shape() {}
};
struct Square : Shape {
    int side;
    BOTH Square(int s) : side(s) {}
    BOTH int area() const override { return side * side; }
};
struct Box : Shape {
    int w, h;
    BOTH Box(int w, int h) : w(w), h(h) {}
    BOTH int area() const override { return w * h; }
    BOTH int cost(int rate) const override { return Shape::cost(rate) + 100; }
};
struct alignas(8) Slot {
    char bytes[24];
};
BOTH Shape* make_shape(Slot* slot, int i) { return i % 3 ? (Shape*)new (slot) Square(i) : new (slot) Box(i, 5); }

// The objects, with their pointers to virtual tables, outlive the kernel that made them.
__global__ void construct(Slot* slots, Shape** shapes) {
    shapes[threadIdx.x] = make_shape(slots + threadIdx.x, threadIdx.x);
}
__global__ void price(Shape** shapes, int* out) { out[threadIdx.x] = shapes[threadIdx.x]->cost(3); }

using Operation = int (*)(int, int);
BOTH int add(int a, int b) { return a + b; }
BOTH int multiply(int a, int b) { return a * b; }
BOTH int euclid(int a, int b) { return b ? euclid(b, a % b) : a; }
__device__ Operation operations[] = {add, multiply, euclid};
__global__ void dispatch(Operation extra, int* out) {
    int i = threadIdx.x;
    out[i] = extra(operations[i % 3](i, 36), 2);
}

struct Summary {
    double weight;
    int nodes;
    char depth;
};
BOTH __noinline__ Summary walk(Summary parent, int n, int* leaves) {
    if (n < 2) return ++*leaves, Summary{parent.weight, 1, parent.depth};
    Summary child{parent.weight / 2, 0, char(parent.depth + 1)};
    int mine = 0;  // callees write to this frame through a pointer
    Summary a = walk(child, n - 1, &mine), b = walk(child, n - 2, &mine);
    *leaves += mine;
    return {a.weight + b.weight / 2, a.nodes + b.nodes + 1, a.depth > b.depth ? a.depth : b.depth};
}
BOTH double explore(int i, int* leaves) {
    *leaves = 0;
    Summary s = walk({1, 0, 0}, i % 13, leaves);
    return s.weight + s.nodes * 1000 + s.depth * 1e6 + *leaves * 1e8;
}
__global__ void recurse(int* global, double* out) {
    __shared__ int shared[96];
    int local, i = threadIdx.x;
    out[i] = explore(i, i % 3 == 0 ? &local : i % 3 == 1 ? shared + i : global + i);
}

int main() {
    const int n = 96;
    CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    Device<Slot> slots(n);
    Device<Shape*> shapes(n);
    Device<int> out(n);
    std::vector<int> want(n);
    construct<<<1, n>>>(slots.p, shapes.p);
    price<<<1, n>>>(shapes.p, out.p);
    Slot slot;
    for (int i = 0; i < n; ++i) want[i] = make_shape(&slot, i)->cost(3);
    same("virtual calls", out.get(), want);

    Operation on_device[3], on_host[] = {add, multiply, euclid};
    CUDA(cudaMemcpyFromSymbol(on_device, operations, sizeof on_device));
    dispatch<<<1, n>>>(on_device[1], out.p);
    for (int i = 0; i < n; ++i) want[i] = on_host[i % 3](i, 36) * 2;
    same("function pointers", out.get(), want);

    Device<double> summaries(n);
    recurse<<<1, n>>>(out.p, summaries.p);
    std::vector<double> want_summaries(n);
    for (int i = 0, leaves; i < n; ++i) want_summaries[i] = explore(i, &leaves);
    near("recursion", summaries.get(), want_summaries, 1e-15);
    return finish();
}
