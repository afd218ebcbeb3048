#include "loadgen/http1.hpp"

#include <fmt/format.h>

#include <utility>

namespace layerbench::loadgen {
namespace {

constexpr std::size_t max_recorded_bytes = std::size_t{64} << 20;

ReplyParser::Options parser_options(const Workload& workload, const Call& call) {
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

Received faulty(Fault::Kind kind, std::string detail) {
    return {.fault = Fault{kind, std::move(detail)}};
}

}  // namespace

Http1::Http1(const Workload& workload, const User& user)
    : workload_{workload}, user_{user}, calls_(workload.pipeline) {}

void Http1::request(const Call& call) {
    Call& kept = calls_[(oldest_ + unanswered_++) % calls_.size()] = call;
    output_.erase(0, std::exchange(sent_, 0));
    user_.write(kept, output_);
}

Received Http1::read(std::string_view& input) {
    if (unanswered_ == 0) return faulty(Fault::Kind::surplus, "sent more replies than it got requests");
    forget_finished_reply();
    if (!parser_.started()) parser_.set_options(parser_options(workload_, oldest()));
    const std::string_view whole = input;
    const auto step = parser_.feed(input);
    if (step == ReplyParser::Step::malformed)
        return faulty(Fault::Kind::malformed,
                      fmt::format("sent a reply that is not HTTP: {}", parser_.error()));
    if (workload_.record != nullptr) raw_ += whole.substr(0, whole.size() - input.size());
    if (step == ReplyParser::Step::done) return finish_reply();

    // A reply that is already too long may never end.
    if (raw_.size() > max_recorded_bytes)
        return faulty(Fault::Kind::body, "sent a reply of more than 64 MiB");
    const Expectation& expectation = workload_.scenario.routes[oldest().route].expectation;
    if (workload_.record != nullptr || parser_.reply().body_bytes <= expectation.max_body_bytes) return {};
    return {.fault = check_reply(parser_.reply(), expectation)};
}

Received Http1::read_end() {
    forget_finished_reply();
    if (parser_.ends_at_close()) return finish_reply();
    if (parser_.started()) return faulty(Fault::Kind::malformed, "closed a connection in mid-reply");
    // HTTP lets a server close a connection between replies.
    if (has_replied_) return {};
    return faulty(Fault::Kind::closed, "refused a new connection, or closed it without a reply");
}

void Http1::restart() {
    forget_finished_reply();
    has_replied_ = false;
    output_.clear();
    sent_ = 0;
    for (unsigned i = 0; i < unanswered_; ++i) user_.write(calls_[(oldest_ + i) % calls_.size()], output_);
}

Received Http1::finish_reply() {
    reply_finished_ = has_replied_ = true;
    --unanswered_;
    const std::size_t interim = std::min<std::size_t>(parser_.reply().interim_bytes, raw_.size());
    return {.reply = &parser_.reply(),
            .raw = std::string_view{raw_}.substr(interim),
            .call = calls_[std::exchange(oldest_, (oldest_ + 1) % calls_.size())]};
}

void Http1::forget_finished_reply() {
    if (!std::exchange(reply_finished_, false)) return;
    parser_.reset();
    raw_.clear();
}

}  // namespace layerbench::loadgen
