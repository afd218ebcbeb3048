#pragma once

#include <string>
#include <vector>

#include "loadgen/protocol.hpp"
#include "loadgen/user.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

/// HTTP/1.1, where replies come in the order of their requests.
class Http1 final : public Protocol {
public:
    /// At most `workload.pipeline` requests may be unanswered at a time.
    Http1(const Workload& workload, const User& user);

    void request(const Call& call) override;
    [[nodiscard]] const Call& oldest() const override { return calls_[oldest_]; }
    [[nodiscard]] unsigned unanswered() const override { return unanswered_; }
    [[nodiscard]] std::string_view output() const override { return std::string_view{output_}.substr(sent_); }
    void mark_sent(std::size_t bytes) override { sent_ += bytes; }
    Received read(std::string_view& input) override;
    [[nodiscard]] std::uint64_t events_so_far() const override { return parser_.reply().events; }
    Received read_end() override;
    void restart() override;

private:
    Received finish_reply();
    void forget_finished_reply();

    const Workload& workload_;
    const User& user_;
    ReplyParser parser_{{}};
    std::string output_;
    std::size_t sent_ = 0;
    std::string raw_;

    /// A ring of the unanswered requests.
    std::vector<Call> calls_;
    std::size_t oldest_ = 0;
    unsigned unanswered_ = 0;

    bool reply_finished_ = false;
    bool has_replied_ = false;  ///< On this connection.
};

}  // namespace layerbench::loadgen
