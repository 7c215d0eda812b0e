// Resources of the program that graphs keep alive.
#pragma once

#include <map>
#include <memory>

namespace zluda::driver {

class UserObject;

/// A graph's references. A copy holds as many of its own.
class UserReferences {
public:
    UserReferences() = default;
    UserReferences(const UserReferences& other);
    UserReferences(UserReferences&& other) noexcept { counts_.swap(other.counts_); }
    UserReferences& operator=(UserReferences other) noexcept {
        counts_.swap(other.counts_);
        return *this;
    }
    ~UserReferences();

    bool empty() const { return counts_.empty(); }

    /// Takes over references that the caller holds.
    void adopt(std::shared_ptr<UserObject> object, uint64_t count);
    /// Hands back at most so many.
    UserReferences take(const std::shared_ptr<UserObject>& object, uint64_t count);

private:
    std::map<std::shared_ptr<UserObject>, uint64_t> counts_;
};

}  // namespace zluda::driver
