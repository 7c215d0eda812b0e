#include "compiler/lower/memory_model.h"

namespace zluda::compiler {
namespace {

using ir::Ordering;
using ir::Scope;

template <typename Meaning>
struct Word {
    Modifier modifier;
    Meaning meaning;
};

constexpr Word<Ordering> kOrderings[] = {
    {Modifier::relaxed, Ordering::relaxed}, {Modifier::acquire, Ordering::acquire},
    {Modifier::release, Ordering::release}, {Modifier::acq_rel, Ordering::acquire_release},
    {Modifier::sc, Ordering::sequential},
};

constexpr Word<Scope> kScopes[] = {
    {Modifier::cta, Scope::block}, {Modifier::cluster, Scope::block}, {Modifier::gpu, Scope::device},
    {Modifier::gl, Scope::device}, {Modifier::sys, Scope::system},
};

}  // namespace

Ordering ordering(Lowering& in, Ordering unless_named) {
    const auto* word = in.row_of(kOrderings);
    return word != nullptr ? word->meaning : unless_named;
}

Scope scope(Lowering& in, Scope unless_named) {
    const auto* word = in.row_of(kScopes);
    return word != nullptr ? word->meaning : unless_named;
}

void with_fences(ir::Builder& builder, Ordering ordering, Scope scope, const std::function<void()>& access) {
    const bool both = ordering == Ordering::acquire_release || ordering == Ordering::sequential;
    if (both || ordering == Ordering::release) builder.fence(Ordering::release, scope);
    access();
    if (both || ordering == Ordering::acquire) builder.fence(Ordering::acquire, scope);
}

}  // namespace zluda::compiler
