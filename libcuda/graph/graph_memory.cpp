#include "libcuda/graph/graph_memory.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "libcuda/entry.h"
#include "libcuda/memory/pool.h"

namespace zluda::driver {
namespace {

constexpr size_t kPageBytes = 64 << 10;

/// All the memory of graphs. Its lock guards the state of each GraphMemory too.
struct Registry : MemorySource {
    struct Statistics {
        uint64_t mapped = 0;
        uint64_t most_used = 0;
        uint64_t most_reserved = 0;
    };

    std::shared_ptr<GraphMemory> at(CUdeviceptr address) {
        const std::lock_guard lock(mutex);
        const auto found = by_address.find(address);
        std::shared_ptr<GraphMemory> memory = found != by_address.end() ? found->second.lock() : nullptr;
        require(memory != nullptr, "no allocation of a graph starts at this address");
        return memory;
    }

    void free(CUdeviceptr address, Stream* stream) override { at(address)->free(stream); }

    std::recursive_mutex mutex;
    std::map<CUdeviceptr, std::weak_ptr<GraphMemory>> by_address;
    std::vector<Statistics> devices = std::vector<Statistics>(Device::count());
};

const std::shared_ptr<Registry>& registry() {
    static const auto& instance = *new std::shared_ptr(std::make_shared<Registry>());
    return instance;
}

void require_room_for_memory_nodes(const Graph& graph) {
    for (const Graph* part = &graph; part->parent != nullptr; part = part->outer()) {
        require(part->parent->work.type() != CU_GRAPH_NODE_TYPE_GRAPH, CUDA_ERROR_NOT_SUPPORTED,
                "memory nodes cannot be added to a child graph");
    }
}

/// The nearest node before these that frees memory which is large enough, and which no other allocation has taken.
const Node* find_vacancy(const Graph& graph, std::span<const Edge> dependencies, const Device& device, size_t size) {
    std::unordered_set<const Node*> suitable;
    for (const Node* node : graph.vacating_nodes) {
        const GraphMemory& memory = *std::get<Free>(node->work.action).memory;
        if (&memory.device() == &device && memory.capacity() >= size) suitable.insert(node);
    }
    if (suitable.empty()) return nullptr;
    std::vector<Edge> queue(dependencies.begin(), dependencies.end());
    std::unordered_set<const Node*> seen;
    for (size_t next = 0; next < queue.size(); ++next) {
        const Node* const node = queue[next].node;
        if (suitable.contains(node)) return node;
        if (seen.insert(node).second) queue.insert(queue.end(), node->dependencies.begin(), node->dependencies.end());
    }
    return nullptr;
}

}  // namespace

GraphMemory::GraphMemory(Device& device, size_t size, CUgraph owner)
    : nodes{.owner = owner}, device_(device), range_(round_up(size, kPageBytes), kPageBytes), users_{device.ordinal()} {
    add_allocation({.region = {address(), size, MemoryKind::pooled, device.ordinal()}, .source = registry()});
}

// NOLINTNEXTLINE(bugprone-exception-escape): the registry exists by now.
GraphMemory::~GraphMemory() {
    const std::lock_guard lock(registry()->mutex);
    remove_allocation(address());
    registry()->by_address.erase(address());
    if (is_running()) unmap();
}

void GraphMemory::admit(size_t size, std::span<const CUmemAccessDesc> access) {
    const std::lock_guard lock(registry()->mutex);
    registry()->by_address[address()] = weak_from_this();
    update_allocation(address(), [&](Allocation& known) { known.region.size = std::max(known.region.size, size); });
    for (const auto& [location, rights] : access) {
        if (rights == CU_MEM_ACCESS_FLAGS_PROT_NONE || !users_.insert(location.id).second) continue;
        note_remote_memory();
        if (is_mapped_) set_access(address(), capacity(), location.id, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    }
}

void GraphMemory::map() {
    if (is_mapped_) return;
    const hip::PhysicalMemory physical = create_physical_memory(device_, capacity(), false);
    const hip::Error result = hip::MemMap(to_pointer(address()), capacity(), 0, physical, 0);
    hip::MemRelease(physical);  // The mapping holds it.
    check(result);
    is_mapped_ = true;
    auto& [mapped, most_used, most_reserved] = registry()->devices[device_.ordinal()];
    mapped += capacity();
    most_used = std::max(most_used, mapped);
    most_reserved = std::max(most_reserved, mapped);
    for (const CUdevice user : users_) set_access(address(), capacity(), user, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

void GraphMemory::unmap() {
    if (!std::exchange(is_mapped_, false)) return;
    hip::MemUnmap(to_pointer(address()), capacity());
    registry()->devices[device_.ordinal()].mapped -= capacity();
}

void GraphMemory::map_all(std::span<const Use> uses) {
    const std::lock_guard lock(registry()->mutex);
    for (const Use& use : uses) use.memory->map();
}

void GraphMemory::begin_launch(std::span<const Use> uses, bool frees_first, const std::shared_ptr<Marker>& end) {
    if (uses.empty()) return;
    const std::lock_guard lock(registry()->mutex);
    for (const Use& use : uses) {
        const bool is_allocated = use.memory->self_while_allocated_ != nullptr;
        if (use.begins_by_allocating) {
            require(!is_allocated || frees_first, "an allocation of the graph's last launch has not been freed");
        } else {
            require(is_allocated, "the graph frees memory that is not allocated");
        }
    }
    map_all(uses);
    for (const Use& use : uses) {
        use.memory->self_while_allocated_ = use.ends_allocated ? use.memory : nullptr;
        use.memory->last_use_ = end;
        ++use.memory->launches_in_progress_;
    }
}

void GraphMemory::end_launch(std::span<const Use> uses) {
    if (uses.empty()) return;
    const std::lock_guard lock(registry()->mutex);
    for (const Use& use : uses) --use.memory->launches_in_progress_;
}

void GraphMemory::free(Stream* stream) {
    const std::lock_guard lock(registry()->mutex);
    require(self_while_allocated_ != nullptr, "the graph's memory is not allocated");
    if (stream != nullptr) {
        const auto freed = std::make_shared<Marker>();
        freed->record(*stream);
        last_use_ = freed;
    }
    keep_until(last_use_, std::exchange(self_while_allocated_, nullptr));
}

void GraphMemory::trim() {
    const std::lock_guard lock(registry()->mutex);
    if (self_while_allocated_ != nullptr || launches_in_progress_ > 0) return;
    if (last_use_ == nullptr || last_use_->is_reached()) unmap();
}

Node& add_allocation(Graph& graph, std::span<const Edge> dependencies, CUDA_MEM_ALLOC_NODE_PARAMS_v2& parameters) {
    const size_t size = parameters.bytesize;
    Device& device = validate_pool_properties(parameters.poolProps);
    require(parameters.poolProps.handleTypes == 0, CUDA_ERROR_NOT_SUPPORTED, "a graph's memory cannot be exported");
    require(size > 0, "the size is 0");
    require(size <= device.properties().totalGlobalMem, CUDA_ERROR_OUT_OF_MEMORY, "the device has less memory");
    require(parameters.accessDescs != nullptr || parameters.accessDescCount == 0, "the access descriptions are null");
    const std::span access(parameters.accessDescs, parameters.accessDescCount);
    for (const auto& [location, rights] : access) {
        device_at(location, CUDA_ERROR_INVALID_VALUE);
        validate_rights(rights);
    }
    require_room_for_memory_nodes(graph);

    const Node* const vacancy = find_vacancy(graph, dependencies, device, size);
    const std::shared_ptr<GraphMemory> memory = vacancy != nullptr
                                                    ? std::get<Free>(vacancy->work.action).memory
                                                    : std::make_shared<GraphMemory>(device, size, graph.handle());
    memory->admit(size, access);
    Node& node =
        graph.add({Allocate{memory, size, parameters.poolProps, {access.begin(), access.end()}}}, dependencies);
    std::erase(graph.vacating_nodes, vacancy);
    memory->nodes.is_freed_by_owner = false;
    graph.has_memory_nodes = true;
    parameters.dptr = memory->address();
    return node;
}

Node& add_free(Graph& graph, std::span<const Edge> dependencies, CUdeviceptr address) {
    const std::shared_ptr<GraphMemory> memory = registry()->at(address);
    auto& [owner, is_freed_by_owner, others] = memory->nodes;
    const bool is_own = owner == graph.handle();
    require(!is_freed_by_owner && (is_own ? others.empty() : !others.contains(graph.handle())),
            "a node already frees the memory");
    require_room_for_memory_nodes(graph);
    Node& node = graph.add({Free{memory}}, dependencies);
    graph.has_memory_nodes = true;
    if (is_own) {
        is_freed_by_owner = true;
        graph.vacating_nodes.push_back(&node);
    } else {
        others.insert(graph.handle());
    }
    return node;
}

void api::cuDeviceGraphMemTrim(CUdevice ordinal) {
    const Device& device = Device::from(ordinal);
    const std::lock_guard lock(registry()->mutex);
    for (const auto& [address, entry] : std::map(registry()->by_address)) {
        const std::shared_ptr<GraphMemory> memory = entry.lock();
        if (memory != nullptr && &memory->device() == &device) memory->trim();
    }
}

// As on NVIDIA, memory counts as used for as long as it is mapped.
void api::cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute key, void* value) {
    const std::lock_guard lock(registry()->mutex);
    const Registry::Statistics& statistics = registry()->devices[Device::from(device).ordinal()];
    cuuint64_t& result = deref(static_cast<cuuint64_t*>(value));
    switch (key) {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT:
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT: result = statistics.mapped; break;
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH: result = statistics.most_used; break;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH: result = statistics.most_reserved; break;
    default: fail(CUDA_ERROR_INVALID_VALUE, "the attribute is unknown");
    }
}

void api::cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute key, void* value) {
    const std::lock_guard lock(registry()->mutex);
    Registry::Statistics& statistics = registry()->devices[Device::from(device).ordinal()];
    require((key == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || key == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) &&
                deref(static_cast<cuuint64_t*>(value)) == 0,
            "only a high-water mark can be set, and only to 0");
    (key == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ? statistics.most_used : statistics.most_reserved) = statistics.mapped;
}

}  // namespace zluda::driver
