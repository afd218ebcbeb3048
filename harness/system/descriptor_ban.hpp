#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <map>
#include <vector>

namespace layerbench {

/// For as long as it lives, these processes can open no further descriptor. They keep those that they have.
class DescriptorBan {
public:
    explicit DescriptorBan(const std::vector<pid_t>& processes);
    DescriptorBan(DescriptorBan&&) = delete;
    ~DescriptorBan();

    /// False if the kernel did not let us limit one of them.
    [[nodiscard]] bool holds() const { return holds_; }

private:
    std::map<pid_t, rlimit> usual_limits_;
    bool holds_ = true;
};

}  // namespace layerbench
