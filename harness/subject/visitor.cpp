#include "harness/subject/visitor.hpp"

namespace layerbench {

Visitor::Visitor(Server& server)
    : server_{server},
      workload_{server.workload()},
      fetcher_{server.endpoint(), workload_},
      login_{checked(fetcher_.log_in())} {}

std::vector<loadgen::Fetched> Visitor::visit(unsigned entry, unsigned input) {
    return checked(fetcher_.visit(entry, input)).replies;
}

loadgen::Visit Visitor::checked(loadgen::Visit visit) {
    server_.secrets().add_captured(visit.secrets);
    if (const auto fault = visit.first_fault(workload_.scenario))
        visit.is_about_last_reply(*fault) ? server_.refuse_reply(visit.replies.back(), *fault)
                                          : server_.fail(*fault);
    return visit;
}

}  // namespace layerbench
