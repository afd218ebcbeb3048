#include "loadgen/http1.hpp"

#include <fmt/format.h>

#include <utility>

namespace layerbench::loadgen {
namespace {

constexpr std::size_t max_recorded_bytes = std::size_t{64} << 20;

ReplyParser::Options parser_options(const Workload& workload, bool sampling) {
    const bool whole = sampling || workload.record != nullptr;
    return {.answers_head = workload.scenario.request.is_head(),
            .keep_headers = whole,
            .keep_body = whole || workload.scenario.expectation.needs_body(),
            .count_events = workload.record != nullptr || workload.scenario.events > 0,
            .most_events = workload.scenario.events};
}

Received faulty(Fault::Kind kind, std::string detail) {
    return {.fault = Fault{kind, std::move(detail)}};
}

}  // namespace

Http1::Http1(const Workload& workload)
    : workload_{workload}, parser_{parser_options(workload, false)}, due_(workload.pipeline) {}

void Http1::request(Clock::time_point due) {
    due_[(oldest_ + unanswered_++) % due_.size()] = due;
    output_.erase(0, std::exchange(sent_, 0));
    workload_.scenario.request.append_to(output_);
}

Received Http1::read(std::string_view& input) {
    if (unanswered_ == 0) return faulty(Fault::Kind::surplus, "sent more replies than it got requests");
    forget_finished_reply();
    if (sampling_ != sample_wanted_ && !parser_.started()) {
        sampling_ = sample_wanted_;
        parser_.set_options(parser_options(workload_, sampling_));
    }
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
    const Expectation& expectation = workload_.scenario.expectation;
    if (parser_.reply().body_bytes <= expectation.max_body_bytes) return {};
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
    for (unsigned i = 0; i < unanswered_; ++i) workload_.scenario.request.append_to(output_);
}

Received Http1::finish_reply() {
    reply_finished_ = has_replied_ = true;
    --unanswered_;
    if (sampling_) sample_wanted_ = false;
    const std::size_t interim = std::min<std::size_t>(parser_.reply().interim_bytes, raw_.size());
    return {.reply = &parser_.reply(),
            .raw = std::string_view{raw_}.substr(interim),
            .due = due_[std::exchange(oldest_, (oldest_ + 1) % due_.size())],
            .is_sample = sampling_};
}

void Http1::forget_finished_reply() {
    if (!std::exchange(reply_finished_, false)) return;
    parser_.reset();
    raw_.clear();
}

}  // namespace layerbench::loadgen
