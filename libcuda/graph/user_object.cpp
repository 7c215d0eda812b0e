#include "libcuda/graph/user_object.h"

#include "libcuda/graph/graph.h"

namespace zluda::driver {

class UserObject : public ObjectWithHandle<UserObject, CUuserObject, CUDA_ERROR_INVALID_VALUE> {
public:
    UserObject(void* data, CUhostFn destroy, unsigned references)
        : data_(data), destroy_(destroy), references_(references) {}

    void retain(uint64_t count) { references_ += static_cast<int64_t>(count); }

    /// The caller must share the object. Whoever releases the last reference runs the program's destructor.
    void release(uint64_t count) {
        const int64_t before = references_.fetch_sub(static_cast<int64_t>(count));
        if (before <= 0 || before > static_cast<int64_t>(count)) return;
        process_objects().destroy(*this);
        destroy_(data_);
    }

private:
    void* const data_;
    const CUhostFn destroy_;
    std::atomic<int64_t> references_;
};

namespace {

void require_count(unsigned count) { require(count > 0 && count <= INT32_MAX, "the count is out of range"); }

}  // namespace

UserReferences::UserReferences(const UserReferences& other) : counts_(other.counts_) {
    for (const auto& [object, count] : counts_) object->retain(count);
}

UserReferences::~UserReferences() {
    for (const auto& [object, count] : counts_) object->release(count);
}

void UserReferences::adopt(std::shared_ptr<UserObject> object, uint64_t count) { counts_[std::move(object)] += count; }

UserReferences UserReferences::take(const std::shared_ptr<UserObject>& object, uint64_t count) {
    UserReferences taken;
    const auto held = counts_.find(object);
    if (held == counts_.end()) return taken;
    count = std::min(count, held->second);
    taken.adopt(object, count);
    held->second -= count;
    if (held->second == 0) counts_.erase(held);
    return taken;
}

void api::cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned references, unsigned flags) {
    CUuserObject& result = deref(object);
    require(destroy != nullptr, "the destructor is null");
    require(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, "the flags must be CU_USER_OBJECT_NO_DESTRUCTOR_SYNC");
    require_count(references);
    result = process_objects().create<UserObject>(data, destroy, references).handle();
}

void api::cuUserObjectRetain(CUuserObject object, unsigned count) {
    require_count(count);
    UserObject::from(object).retain(count);
}

void api::cuUserObjectRelease(CUuserObject object, unsigned count) {
    require_count(count);
    UserObject::from(object).share()->release(count);
}

void api::cuGraphRetainUserObject(CUgraph graph, CUuserObject handle, unsigned count, unsigned flags) {
    require_count(count);
    require_flags(flags, CU_GRAPH_USER_OBJECT_MOVE);
    const GraphLock lock;
    UserObject& object = UserObject::from(handle);
    Graph::from(graph).user_references.adopt(object.share(), count);
    if (flags == 0) object.retain(count);
}

void api::cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
    require_count(count);
    UserReferences released;  // Outlasts the lock, since it may run a destructor.
    const GraphLock lock;
    released = Graph::from(graph).user_references.take(UserObject::from(object).share(), count);
}

}  // namespace zluda::driver
