// PTX's memory-ordering modifiers in LLVM's terms.
#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// From .relaxed, .acquire, .release, .acq_rel or .sc.
ir::Ordering ordering(Lowering& in, ir::Ordering unless_named);

/// From .cta, .cluster, .gpu, .gl or .sys. A cluster is one block here.
ir::Scope scope(Lowering& in, ir::Scope unless_named);

/// For an access that cannot carry its ordering itself: runs it between the fences that give it that ordering.
void with_fences(ir::Builder& builder, ir::Ordering ordering, ir::Scope scope, const std::function<void()>& access);

}  // namespace zluda::compiler
