#include "harness/measure/rotations/paired_server.hpp"

namespace layerbench {

RealPairedServer::RealPairedServer(Server& server) : server_{server}, secrets_{server.problems().secrets()} {
    const Subject& subject = server.subject();
    secrets_.add_captured(subject.traits.captured);
    for (unsigned route = 0; route < server.setup().scenario.mix_size(); ++route) {
        if (subject.traits.replies[route].empty()) continue;
        ReplyShape shape{subject.traits.replies[route].all(), server.setup().traffic.routes[route].expect,
                         [this](std::string_view text) { return secrets_.redact(text); }};
        if (!subject.replies_of_base.empty()) shape.add_parts_of(subject.replies_of_base[route].all());
        shapes_.emplace(route, std::move(shape));
    }
}

void RealPairedServer::check_replies(const std::vector<loadgen::Sample>& samples, PairSide& side) const {
    for (const auto& [route, reply] : samples) {
        const RouteSpec& spec = server_.setup().traffic.routes[route];
        // Expected failures are counted apart.
        if (!shapes_.contains(route) || std::ranges::count(spec.expect.failures, reply.status) != 0) continue;
        ++side.sampled_replies;
        const auto lacking = shapes_.at(route).lacking_in(reply);
        if (lacking && side.changed_replies++ == 0)
            side.change = *lacking + (spec.name.empty() ? "" : " of \"" + spec.name + "\"");
    }
}

}  // namespace layerbench
