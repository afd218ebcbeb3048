#include "loadgen/http1.hpp"

#include <fmt/format.h>

#include <utility>

namespace layerbench::loadgen {

Http1::Http1(const Workload& workload, std::span<const User> users) : workload_{workload}, users_{users} {}

void Http1::request(const Call& call) {
    output_.erase(0, std::exchange(sent_, 0));
    users_[call.lane].write(calls_.push(call), output_);
}

Received Http1::read(std::string_view& input) {
    if (unanswered() == 0) return faulty(Fault::Kind::surplus, "sent more replies than it got requests");
    forget_finished_reply();
    if (!parser_.started()) parser_.set_options(parts_to_keep(workload_, oldest()));
    const std::string_view whole = input;
    const auto step = parser_.feed(input);
    if (step == ReplyParser::Step::malformed)
        return faulty(Fault::Kind::malformed,
                      fmt::format("sent a reply that is not HTTP: {}", parser_.error()));
    const std::size_t progress = whole.size() - input.size();
    if (workload_.record != nullptr) raw_ += whole.substr(0, progress);
    Received received = step == ReplyParser::Step::done
                            ? finish_reply()
                            : Received{.fault = check_unfinished(workload_, oldest(), parser_.reply())};
    received.progress = progress;
    return received;
}

Received Http1::read_end() {
    forget_finished_reply();
    return parser_.ends_at_close() ? finish_reply() : end_of_connection(parser_.started(), has_replied_);
}

void Http1::restart() {
    forget_finished_reply();
    has_replied_ = false;
    output_.clear();
    sent_ = 0;
    for (unsigned i = 0; i < unanswered(); ++i) users_[calls_[i].lane].write(calls_[i], output_);
}

Received Http1::finish_reply() {
    reply_finished_ = has_replied_ = true;
    const std::size_t interim = std::min<std::size_t>(parser_.reply().interim_bytes, raw_.size());
    return {.reply = &parser_.reply(), .raw = std::string_view{raw_}.substr(interim), .call = calls_.pop()};
}

void Http1::forget_finished_reply() {
    if (!std::exchange(reply_finished_, false)) return;
    parser_.reset();
    raw_.clear();
}

}  // namespace layerbench::loadgen
