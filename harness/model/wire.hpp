#pragma once

#include <map>
#include <string>
#include <string_view>

#include "harness/model/profile.hpp"
#include "loadgen/scenario.hpp"

namespace layerbench {

/// The values that `${NAME}` took from the environment, so that they can be kept out of output.
class Secrets {
public:
    /// Refuses a name that is not set.
    const std::string& look_up(const std::string& name);

    /// `text` with each value turned back into its `${NAME}`.
    [[nodiscard]] std::string redact(std::string_view text) const;
    /// The same for a text that may have been cut short in mid-value.
    [[nodiscard]] std::string redact_cut(std::string_view text) const;

private:
    std::map<std::string, std::string> values_;
};

/// The request's bytes, with `${NAME}` expanded and room made for `{seq}`.
loadgen::Request to_wire(const RequestSpec& request, Secrets& secrets);

}  // namespace layerbench
