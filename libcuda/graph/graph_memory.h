// The memory that graphs allocate. A node has its address from the start; a launch puts memory behind it.
#pragma once

#include <set>

#include "libcuda/graph/graph.h"
#include "libcuda/memory/virtual_memory.h"
#include "libcuda/stream/marker.h"

namespace zluda::driver {

/// A range of addresses. Allocations of one graph share it if each is freed before the next is made.
class GraphMemory : public std::enable_shared_from_this<GraphMemory> {
public:
    /// What a launch does to it, all told.
    struct Use {
        std::shared_ptr<GraphMemory> memory;
        bool begins_by_allocating = false;
        bool ends_allocated = false;
    };

    GraphMemory(Device& device, size_t size, CUgraph owner);
    GraphMemory(const GraphMemory&) = delete;
    GraphMemory& operator=(const GraphMemory&) = delete;
    ~GraphMemory();

    CUdeviceptr address() const { return range_.base(); }
    size_t capacity() const { return range_.size(); }
    Device& device() const { return device_; }

    /// Lets copies, and these devices, reach so many bytes.
    void admit(size_t size, std::span<const CUmemAccessDesc> access);

    static void map_all(std::span<const Use> uses);
    /// Maps the memory and notes the launch's effects; `end` will mark the launch's end. Throws, with nothing changed,
    /// if the launch would allocate what is allocated (unless `frees_first`) or free what is not.
    static void begin_launch(std::span<const Use> uses, bool frees_first, const std::shared_ptr<Marker>& end);
    /// The launch is in its stream, and `end` is recorded.
    static void end_launch(std::span<const Use> uses);

    /// As cuMemFree or, with a stream, cuMemFreeAsync.
    void free(Stream* stream);
    /// Unmaps it, unless it is allocated or in use.
    void trim();

    /// Under the GraphLock.
    struct {
        CUgraph owner = nullptr;
        bool is_freed_by_owner = false;
        std::set<CUgraph> other_freeing_graphs;
    } nodes;

private:
    void map();
    void unmap();

    Device& device_;
    const AddressRange range_;
    std::set<CUdevice> users_;
    bool is_mapped_ = false;
    int launches_in_progress_ = 0;
    std::shared_ptr<GraphMemory> self_while_allocated_;  ///< An allocation outlives its graph.
    std::shared_ptr<const Marker> last_use_;
};

/// Sets `parameters.dptr`.
Node& add_allocation(Graph& graph, std::span<const Edge> dependencies, CUDA_MEM_ALLOC_NODE_PARAMS_v2& parameters);
Node& add_free(Graph& graph, std::span<const Edge> dependencies, CUdeviceptr address);

}  // namespace zluda::driver
