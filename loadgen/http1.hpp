#pragma once

#include <string>
#include <vector>

#include "loadgen/protocol.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

/// HTTP/1.1, where replies come in the order of their requests.
class Http1 final : public Protocol {
public:
    /// At most `workload.pipeline` requests may be unanswered at a time.
    explicit Http1(const Workload& workload);

    void request(Clock::time_point due) override;
    [[nodiscard]] unsigned unanswered() const override { return unanswered_; }
    [[nodiscard]] std::string_view output() const override { return std::string_view{output_}.substr(sent_); }
    void mark_sent(std::size_t bytes) override { sent_ += bytes; }
    Received read(std::string_view& input) override;
    [[nodiscard]] std::uint64_t events_so_far() const override { return parser_.reply().events; }
    void sample_next_reply() override { sample_wanted_ = true; }
    Received read_end() override;
    void restart() override;

private:
    Received finish_reply();
    void forget_finished_reply();

    const Workload& workload_;
    ReplyParser parser_;
    std::string output_;
    std::size_t sent_ = 0;
    std::string raw_;

    /// A ring of the times at which the unanswered requests were due.
    std::vector<Clock::time_point> due_;
    std::size_t oldest_ = 0;
    unsigned unanswered_ = 0;

    bool sample_wanted_ = false;
    bool sampling_ = false;
    bool reply_finished_ = false;
    bool has_replied_ = false;  ///< On this connection.
};

}  // namespace layerbench::loadgen
