#pragma once

#include <string>
#include <vector>

#include <span>

#include "loadgen/reply_keeping.hpp"
#include "loadgen/user.hpp"

namespace layerbench::loadgen {

/// HTTP/1.1, where replies come in the order of their requests. Once its buffers have grown to fit, it
/// allocates nothing.
class Http1 final : public Protocol {
public:
    /// There is a user for each lane, who may have `workload.pipeline` requests unanswered at a time.
    Http1(const Workload& workload, std::span<const User> users);

    void request(const Call& call) override;
    [[nodiscard]] const Call& oldest() const override { return calls_.front(); }
    [[nodiscard]] unsigned unanswered() const override { return calls_.size(); }
    [[nodiscard]] std::string_view output() override { return std::string_view{output_}.substr(sent_); }
    void mark_sent(std::size_t bytes) override { sent_ += bytes; }
    Received read(std::string_view& input) override;
    [[nodiscard]] std::uint64_t events_so_far() const override { return parser_.reply().events; }
    Received read_end() override;
    void restart() override;

private:
    Received finish_reply();
    void forget_finished_reply();

    const Workload& workload_;
    std::span<const User> users_;
    ReplyParser parser_{{}};
    std::string output_;
    std::size_t sent_ = 0;
    std::string raw_;

    CallQueue calls_{workload_};
    bool reply_finished_ = false;
    bool has_replied_ = false;  ///< On this connection.
};

}  // namespace layerbench::loadgen
