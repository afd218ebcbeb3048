#include "harness/trial/subject.hpp"

#include <fmt/format.h>

#include "harness/errors.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {

Subject subject_of(const Profile& profile) {
    if (!profile.server) return bundled_subject("app", "app");
    if (profile.server->command.empty()) {
        throw UsageError{"the profile's [server] has no command. Add one, or give --server CMD."};
    }
    return {.name = "app", .spec = *profile.server, .label = profile.server->command};
}

Subject bundled_subject(const std::string& name, const std::string& arguments) {
    return {.name = name,
            .spec = {.command = fmt::format(
                         "exec {{bundled}} {} --address {{address}} --port {{port}} --threads {{threads}}",
                         arguments)},
            .label = "layerbench-server " + arguments};
}

Controls::Controls(const Subject& examined, const loadgen::Request& request)
    : reply_{examined.traits.replies.back().raw}, request_bytes_{request.bytes.size()} {}

Subject Controls::named(const std::string& name) const {
    Subject control = bundled_subject(name, name);
    control.spec.command +=
        fmt::format(" --reply {} --request-bytes {}", reply_.path().string(), request_bytes_);
    return control;
}

}  // namespace layerbench
