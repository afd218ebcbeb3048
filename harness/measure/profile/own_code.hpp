#pragma once

#include <map>
#include <string>

#include "harness/config/bucket_rules.hpp"
#include "harness/measure/profile/debug_info.hpp"
#include "harness/measure/profile/stacks.hpp"
#include "harness/subject/subject.hpp"

namespace layerbench {

/// Finds the user's own functions and lines in stacks.
class OwnCode {
public:
    /// `by_address`: frames hold addresses as the file knows them, and not offsets into it.
    explicit OwnCode(const Subject& subject, bool by_address = false)
        : root_{source_root(subject)}, code_root_{code_root(subject)}, by_address_{by_address} {}

    void want(const SampledStack& stack);
    void resolve();

    /// With a frame for each inlined call.
    [[nodiscard]] SampledStack located(const SampledStack& stack) const;

    /// A library that is compiled into the program is known by its functions' names.
    [[nodiscard]] bool is_own(const Frame& frame) const;

private:
    struct Module {
        std::uintptr_t shift = 0;
        FramesByAddress frames;
    };

    [[nodiscard]] std::uintptr_t address_of(const SampledStack& stack, std::size_t index) const;

    std::string root_;
    std::string code_root_;
    bool by_address_;
    BucketRules rules_{{}};
    std::map<std::string, Module> modules_;
    mutable std::map<std::string, bool> is_library_function_;
};

}  // namespace layerbench
