#include "libcuda/graph/snapshot.h"

namespace zluda::driver {
namespace {

struct Flaw {
    CUgraphInstantiateResult result;
    const char* reason;
    CUgraphNode node = nullptr;
};

std::optional<Flaw> flaw_of_body(const Step& step) {
    const CUgraphNodeType type = step.work.type();
    if (type > CU_GRAPH_NODE_TYPE_MEMSET && type != CU_GRAPH_NODE_TYPE_GRAPH && type != CU_GRAPH_NODE_TYPE_EMPTY &&
        type != CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        return Flaw{CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED, "a body cannot hold this node", step.node};
    }
    if (const auto* copy = std::get_if<Copy>(&step.work.action); copy != nullptr && touches_pageable_memory(*copy)) {
        return Flaw{CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED, "a body cannot copy pageable memory",
                    step.node};
    }
    return std::nullopt;
}

std::optional<Flaw> flaw_of(const Plan& plan, bool is_in_body = false) {
    for (const std::shared_ptr<Condition>& condition : plan.conditions) {
        if (Node::find(condition->node) == nullptr) {
            return Flaw{CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED, "a condition has no node"};
        }
    }
    for (const Step& step : plan.steps) {
        if (const std::optional<Flaw> flaw = is_in_body ? flaw_of_body(step) : std::nullopt) return flaw;
        const bool has_bodies = step.work.type() == CU_GRAPH_NODE_TYPE_CONDITIONAL;
        for (const Plan& subplan : step.subplans) {
            if (const std::optional<Flaw> flaw = flaw_of(subplan, is_in_body || has_bodies)) return flaw;
        }
    }
    return std::nullopt;
}

}  // namespace

Snapshot take_snapshot(CUgraph handle, const std::shared_ptr<void>& own_claim, CUDA_GRAPH_INSTANTIATE_PARAMS& details) {
    const GraphLock lock;
    Graph& graph = Graph::from(handle);
    require(!graph.is_being_captured, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the graph is being captured");
    const bool is_body = graph.parent != nullptr && graph.parent->work.type() == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    require(!is_body && !graph.is_moved_into_parent, CUDA_ERROR_NOT_SUPPORTED, "the graph runs only within its parent");
    std::shared_ptr<void> claim = graph.sole_executable.lock();
    require(claim == nullptr || claim == own_claim, CUDA_ERROR_NOT_SUPPORTED,
            "a graph with memory nodes or conditions has one executable graph at a time");

    std::optional<Plan> plan = Plan::of(graph);
    if (const auto flaw = plan ? flaw_of(*plan) : Flaw{CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE, "there is a cycle"}) {
        details.result_out = flaw->result;
        details.hErrNode_out = flaw->node;
        fail(CUDA_ERROR_INVALID_VALUE, flaw->reason);
    }
    if (claim == nullptr && graph.has_fixed_addresses()) graph.sole_executable = claim = std::make_shared<char>();
    return {std::move(*plan), std::move(claim)};
}

}  // namespace zluda::driver
