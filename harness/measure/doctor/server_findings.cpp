#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/measure/doctor/findings.hpp"
#include "harness/measure/examine.hpp"
#include "harness/output/format.hpp"

namespace layerbench {
namespace {

Finding build_type(const BuildTraits& build) {
    if (build.program.empty()) return {"build", "cannot be seen"};
    if (build.sanitizer.empty() && !build.unoptimized)
        return {"build", build.program + ": no sign of a debug or sanitizer build"};
    return {"build", build.program + ": " + (build.sanitizer.empty() ? "not optimized" : build.sanitizer),
            "cmake -DCMAKE_BUILD_TYPE=RelWithDebInfo ..."};
}

Finding reply(const Traits& traits, unsigned route, ProtocolKind protocol) {
    const std::vector<loadgen::Fetched> replies = traits.replies[route].all();
    const loadgen::Reply& last = replies.back().reply;
    const bool varies = last.content() != replies.front().reply.content();
    return {"reply",
            fmt::format("{}, {} bytes{}{}, in {:.3g} ms; {}", describe_outcome(last, protocol),
                        last.body_bytes, last.framing == loadgen::Framing::chunked ? ", chunked" : "",
                        varies ? ", varying" : "", in_ms(traits.unloaded_latency),
                        traits.requests_per_connection ? fmt::format("about {:.0f} requests per connection",
                                                                     *traits.requests_per_connection)
                                                       : "keeps connections open"),
            traits.needs_keep_alive ? "it keeps them only if asked: --header 'Connection: keep-alive'" : ""};
}

/// `obstacle` is empty where there is none.
Finding outlook(const std::string& measurement, const std::string& obstacle) {
    return {measurement, obstacle.empty() ? "will work" : "unavailable", obstacle};
}

}  // namespace

std::vector<Finding> server_findings(const Setup& setup, const Subject& subject,
                                     const std::vector<Finding>& host) {
    const Traits& traits = subject.traits;
    const BuildTraits& build = traits.build;
    const auto obstacle = [&](const std::string& tool) -> std::string {
        if (subject.spec.running_at) return "use --server in place of --url";
        if (traits.is_out_of_reach) return "run layerbench as root";
        if (tool == "valgrind" && subject.spec.is_image()) return "run the program with --server";
        if (tool.empty() && build.uses_musl) return "use an image with glibc";
        if (tool.empty()) {
            return !build.sanitizer.empty() ? "measure a release build"
                   : build.is_static        ? "link the server dynamically"
                                            : "";
        }
        if (traits.busy_polls) return "turn off the server's busy-polling";
        if (tool == "valgrind" && !build.sanitizer.empty()) return "measure a release build";
        return std::ranges::find(host, tool, &Finding::topic)->remedy;
    };
    return {
        {"server", fmt::format("{} (answered after {:.2f} s)", subject.label, seconds(traits.start_time))},
        {"ports", fmt::format("{}{}", fmt::join(traits.ports, ", "),
                              !traits.on_unix_socket ? ""
                              : traits.ports.empty() ? "a Unix socket"
                                                     : ", and a Unix socket")},
        {"protocol", fmt::format("{}{}", title_of(setup.link.protocol),
                                 traits.tls ? " over " + describe_tls(*traits.tls) : "")},
        {"threads", fmt::format("{} in {} process(es), under load", traits.threads, traits.processes)},
        {"allocator", build.is_static           ? "linked in"
                      : build.allocator.empty() ? "no other than the C library's is loaded"
                                                : build.allocator},
        build_type(build),
        reply(traits, setup.scenario.main_entry(), setup.link.protocol),
        outlook("CPU/request", traits.cpu_unavailable),
        {"compare", is_exclusive(subject) ? "by turns, since only one copy can run"
                    : traits.busy_polls   ? "by pairs, pausing each side"
                                          : "by pairs"},
        outlook("allocations", obstacle({})),
        outlook("syscalls", obstacle("strace")),
        outlook("instructions", obstacle("valgrind"))};
}

}  // namespace layerbench
