#include "harness/measure/checks/client_plan.hpp"

#include <algorithm>

#include "loadgen/request_parts.hpp"
#include "loadgen/user.hpp"

namespace layerbench {
namespace {

constexpr unsigned deepest_pipeline = 8192;
constexpr unsigned most_slow_streams = 16;

std::size_t request_body_bytes(const Setup& setup, unsigned entry) {
    return loadgen::RequestParts{loadgen::example_of(setup.scenario, entry)}.body.size();
}

/// The main entry, unless another is larger.
template <typename Size>
unsigned largest_entry(const Setup& setup, Size size_of) {
    std::vector<unsigned> entries{setup.scenario.main_entry()};
    std::ranges::copy(setup.scenario.entries(), std::back_inserter(entries));
    return std::ranges::max(entries, {}, size_of);
}

unsigned upload_entry(const Setup& setup) {
    return largest_entry(setup, [&](unsigned entry) { return request_body_bytes(setup, entry); });
}

}  // namespace

ClientPlan client_plan_for(const Setup& setup, const std::vector<const Subject*>& examined) {
    const auto smallest_reply = [&](unsigned entry) -> const loadgen::Fetched& {
        const auto reply_of = [entry](const Subject* each) {
            return &each->traits.replies.at(entry).typical();
        };
        return *reply_of(
            std::ranges::min(examined, {}, [&](const Subject* each) { return reply_of(each)->raw.size(); }));
    };
    ClientPlan plan{
        .main_entry = setup.scenario.main_entry(),
        .download = largest_entry(setup, [&](unsigned entry) { return smallest_reply(entry).raw.size(); }),
        .upload = upload_entry(setup),
        .most_pipelined = runs_on_http2(setup.link.protocol) ? most_slow_streams : deepest_pipeline};
    const loadgen::Fetched& reply = smallest_reply(plan.download);
    plan.body_bytes = reply.reply.body_bytes;
    // A message has next to nothing beside its body.
    plan.reply_bytes =
        setup.link.protocol == ProtocolKind::websocket ? plan.body_bytes + 2 : reply.raw.size();
    for (const Subject* each : examined) {
        const Traits& traits = each->traits;
        plan.reply_time = std::max(plan.reply_time, traits.unloaded_latency);
        for (const unsigned entry : {plan.download, plan.upload}) {
            if (entry != plan.main_entry)
                plan.reply_time = std::max(plan.reply_time, traits.visit_times.at(entry));
        }
        const Duration handshake = traits.opening_cpu / setup.profile.load.connections;
        plan.service_time = std::max(plan.service_time, traits.between_replies);
        plan.arrival_time = std::max(plan.arrival_time, traits.between_replies + handshake);
        plan.most_pipelined =
            std::min({plan.most_pipelined,
                      static_cast<unsigned>(traits.requests_per_connection.value_or(deepest_pipeline)),
                      traits.replies[plan.download].typical().stream_limit.value_or(deepest_pipeline)});
        plan.threads = std::max(plan.threads, traits.woken_threads);
    }
    plan.most_pipelined = std::max(plan.most_pipelined, 1U);
    return plan;
}

bool uploads(const Setup& setup) {
    return setup.link.protocol == ProtocolKind::http1 && request_body_bytes(setup, upload_entry(setup)) > 0;
}

}  // namespace layerbench
