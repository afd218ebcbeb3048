#pragma once

#include <utility>

#include "loadgen/content.hpp"
#include "loadgen/workload.hpp"

// What every protocol does alike with a reply that is on its way.
namespace layerbench::loadgen {

/// Which parts of the reply to this call are needed.
inline ReplyParser::Options parts_to_keep(const Workload& workload, const Call& call) {
    const Scenario& scenario = workload.scenario;
    const Route& route = scenario.routes[call.route];
    const bool whole = call.is_sample || workload.record != nullptr || !route.captures.empty();
    return {.answers_head = route.request.is_head(),
            .keep_headers = whole,
            .keep_cookies = scenario.keeps_cookies,
            .keep_body = whole || route.expectation.needs_body(),
            .count_events = workload.record != nullptr || scenario.events > 0,
            .most_events = scenario.events};
}

/// A reply that is already too long may never end.
inline std::optional<Fault> check_unfinished(const Workload& workload, const Call& call,
                                             const Reply& so_far) {
    if (workload.record != nullptr) {
        if (so_far.body_bytes <= most_content_bytes) return std::nullopt;
        return Fault{Fault::Kind::body, "sent a reply of more than 64 MiB"};
    }
    const Expectation& expectation = workload.scenario.routes[call.route].expectation;
    return so_far.body_bytes <= expectation.max_body_bytes ? std::nullopt : check_reply(so_far, expectation);
}

inline Received faulty(Fault::Kind kind, std::string detail) {
    return {.fault = Fault{kind, std::move(detail)}};
}

/// What the end of a connection amounts to. A server may close one between replies.
inline Received end_of_connection(bool is_in_reply, bool has_replied) {
    if (is_in_reply) return faulty(Fault::Kind::malformed, "closed a connection in mid-reply");
    if (has_replied) return {};
    return faulty(Fault::Kind::closed, "refused a new connection, or closed it without a reply");
}

/// The unanswered requests of a protocol whose replies come in order.
class CallQueue {
public:
    explicit CallQueue(const Workload& workload) : ring_(std::size_t{workload.pipeline} * workload.streams) {}

    [[nodiscard]] unsigned size() const { return size_; }
    [[nodiscard]] const Call& front() const { return ring_[front_]; }
    Call& operator[](unsigned place) { return ring_[(front_ + place) % ring_.size()]; }
    Call& push(const Call& call) { return (*this)[size_++] = call; }

    const Call& pop() {
        --size_;
        return ring_[std::exchange(front_, (front_ + 1) % ring_.size())];
    }

private:
    std::vector<Call> ring_;
    std::size_t front_ = 0;
    unsigned size_ = 0;
};

}  // namespace layerbench::loadgen
