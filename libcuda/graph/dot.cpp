// A graph in Graphviz's language.
#include <cstdio>

#include "libcuda/graph/graph.h"
#include "libcuda/graph/graph_memory.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/module/module.h"
#include "libcuda/stream/event.h"
#include "support/text.h"

namespace zluda::driver {
namespace {

struct NodeStyle {
    const char* name;
    const char* shape;
    unsigned details_flag;
};

/// In the order of CUgraphNodeType.
constexpr NodeStyle kStyles[] = {
    {"KERNEL", "octagon", CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS},
    {"MEMCPY", "trapezium", CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS},
    {"MEMSET", "invtrapezium", CU_GRAPH_DEBUG_DOT_FLAGS_MEMSET_NODE_PARAMS},
    {"HOST", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_HOST_NODE_PARAMS},
    {"GRAPH", "rectangle", 0},
    {"EMPTY", "rectangle", 0},
    {"EVENT_WAIT", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS},
    {"EVENT_RECORD", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS},
    {"EXT_SEMAS_SIGNAL", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_EXT_SEMAS_SIGNAL_NODE_PARAMS},
    {"EXT_SEMAS_WAIT", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_EXT_SEMAS_WAIT_NODE_PARAMS},
    {"MEM_ALLOC", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_MEM_ALLOC_NODE_PARAMS},
    {"MEM_FREE", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_MEM_FREE_NODE_PARAMS},
    {"BATCH_MEM_OP", "rectangle", CU_GRAPH_DEBUG_DOT_FLAGS_BATCH_MEM_OP_NODE_PARAMS},
    {"CONDITIONAL", "diamond", CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS},
};

Hex hex(const void* pointer) { return {to_address(pointer)}; }

std::string text_of(const Dim3& size) { return concat("(", size.x, ",", size.y, ",", size.z, ")"); }

Hex place_of(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array) {
    return type == CU_MEMORYTYPE_HOST ? hex(host) : type == CU_MEMORYTYPE_ARRAY ? hex(array) : Hex{device};
}

struct Details {
    std::string operator()(const KernelWork& kernel) const {
        return concat("<<<", text_of(kernel.grid), ",", text_of(kernel.block), ",", kernel.shared_bytes, ">>>");
    }
    std::string operator()(const Copy& copy) const {
        return concat(copy.WidthInBytes, "x", copy.Height, "x", copy.Depth, " bytes from ",
                      place_of(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray), " to ",
                      place_of(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray));
    }
    std::string operator()(const Fill& fill) const {
        return concat(fill.width, "x", fill.height, " elements of ", fill.elementSize, " bytes at ", Hex{fill.dst},
                      " = ", Hex{fill.value});
    }
    std::string operator()(const HostCall& call) const {
        return concat(hex(reinterpret_cast<void*>(call.fn)), "(", hex(call.userData), ")");
    }
    std::string operator()(const EventWait& wait) const { return concat("event ", hex(wait.event->handle())); }
    std::string operator()(const EventRecord& record) const { return concat("event ", hex(record.event->handle())); }
    std::string operator()(const Allocate& allocate) const {
        return concat(allocate.size, " bytes at ", Hex{allocate.memory->address()});
    }
    std::string operator()(const Free& free) const { return concat(Hex{free.memory->address()}); }
    std::string operator()(const MemoryBatch& batch) const { return concat(batch.items.size(), " operations"); }
    std::string operator()(const Conditional& conditional) const {
        constexpr const char* kTypes[] = {"IF ", "WHILE ", "SWITCH "};
        return concat(kTypes[conditional.type], Hex{conditional.condition->word.device});
    }
    template <typename Parameters>
    std::string operator()(const SemaphoreOperations<Parameters>& operations) const {
        return concat(operations.semaphores.size(), " semaphores");
    }
    std::string operator()(const ChildGraph&) const { return {}; }
    std::string operator()(const NoWork&) const { return {}; }
};

class DotWriter {
public:
    DotWriter(const Graph& graph, unsigned flags) : flags_(flags & CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE ? ~0U : flags) {
        graph.for_each_graph([&](const Graph& part) { numbers_.emplace(&part, numbers_.size() + 1); });
        text_ = "digraph dot {\n";
        graph.for_each_graph([&](const Graph& part) { write(part); });
        text_ += "}\n";
    }

    const std::string& text() const { return text_; }

private:
    std::string label_of(const Node& node) const {
        const NodeStyle& style = kStyles[node.work.type()];
        std::string label = style.name;
        const auto* kernel = std::get_if<KernelWork>(&node.work.action);
        if (const Function* function = kernel != nullptr ? Function::find(kernel->function) : nullptr) {
            label = function->info().name;
        }
        for (const std::shared_ptr<Graph>& subgraph : node.subgraphs) {
            label += concat("\\ngraph_", numbers_.at(subgraph.get()));
        }
        if (flags_ & style.details_flag) label += concat("\\n", std::visit(Details{}, node.work.action));
        if (kernel != nullptr && (flags_ & CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_ATTRIBUTES)) {
            label += concat("\\ncooperative ", kernel->attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative,
                            ", priority ", kernel->attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority);
        }
        if (flags_ & CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES) label += concat("\\nnode ", hex(node.handle()));
        return label;
    }

    void write(const Graph& graph) {
        const size_t number = numbers_.at(&graph);
        text_ += concat("subgraph cluster_", number, " {\nlabel=\"graph_", number, "\" graph[style=\"dashed\"];\n");
        std::unordered_map<const Node*, std::string> names;
        for (const std::unique_ptr<Node>& node : graph.nodes()) {
            const size_t index = names.size();
            const std::string& name = names[node.get()] = concat("\"graph_", number, "_node_", index, "\"");
            text_ += concat(name, "[shape=\"", kStyles[node->work.type()].shape, "\" label=\"", index, "\\n",
                            label_of(*node), "\"];\n");
        }
        for (const std::unique_ptr<Node>& node : graph.nodes()) {
            for (const Edge& edge : node->dependents) {
                text_ += concat(names.at(node.get()), " -> ", names.at(edge.node),
                                is_plain(edge.data) ? ";\n" : " [style=\"dashed\"];\n");
            }
        }
        text_ += "}\n";
    }

    const unsigned flags_;
    std::unordered_map<const Graph*, size_t> numbers_;
    std::string text_;
};

std::string dot_of(CUgraph graph, unsigned flags) {
    const GraphLock lock;
    return DotWriter(Graph::from(graph), flags).text();
}

}  // namespace

void api::cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned flags) {
    require(path != nullptr, "the path is null");
    const std::string text = dot_of(graph, flags);
    FILE* const file = std::fopen(path, "we");
    require(file != nullptr, CUDA_ERROR_OPERATING_SYSTEM, "the file cannot be created");
    const bool is_written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
    require(std::fclose(file) == 0 && is_written, CUDA_ERROR_OPERATING_SYSTEM, "the file cannot be written");
}

}  // namespace zluda::driver
