#include "harness/measure/paired_server.hpp"

namespace layerbench {

RealPairedServer::RealPairedServer(Server& server)
    : server_{server},
      shape_{server.subject().traits.replies, server.setup().profile.expect,
             [&server](std::string_view text) { return server.problems().secrets().redact(text); }} {
    shape_.add_parts_of(server.subject().replies_of_base);
}

void RealPairedServer::check_replies(const std::vector<loadgen::Reply>& samples, PairSide& side) const {
    for (const loadgen::Reply& reply : samples) {
        // Any other status is an expected failure, and those are counted apart.
        if (reply.status != server_.subject().traits.replies.back().reply.status) continue;
        ++side.sampled_replies;
        const auto lacking = shape_.lacking_in(reply);
        if (lacking && side.changed_replies++ == 0) side.change = *lacking;
    }
}

}  // namespace layerbench
