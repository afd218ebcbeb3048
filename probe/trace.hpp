#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench::probe {

/// W3C Baggage: up to 64 members and 8192 bytes. A member is passed on whole or not at all.
class Baggage {
public:
    /// Adds the members of one `baggage` header.
    void receive(std::string_view header);
    /// Replaces the members with this key. False if the key is not an HTTP token, or there is no room.
    bool set(std::string_view key, std::string_view value);
    [[nodiscard]] std::optional<std::string> get(std::string_view key) const;

    /// Empty when there is nothing to send.
    [[nodiscard]] std::string header() const;
    /// Members that were malformed or found no room.
    [[nodiscard]] std::size_t dropped() const noexcept { return dropped_; }

private:
    bool add(std::string member);

    std::vector<std::string> members_;  ///< As they go on the wire, properties included.
    std::size_t dropped_ = 0;
};

/// An operation's place in a W3C trace.
class Trace {
public:
    /// Starts a new trace, marked as sampled. Otherwise the usual samplers downstream would record nothing.
    Trace();

    /// Joins the caller's trace. An invalid header is ignored, and gives false.
    bool receive(std::string_view traceparent);
    [[nodiscard]] bool continued() const noexcept { return continued_; }

    /// 32 hexadecimal digits.
    [[nodiscard]] const std::string& id() const noexcept { return trace_id_; }
    /// The `traceparent` for calls that this operation makes.
    [[nodiscard]] std::string traceparent() const;

    /// Adds the members of one `tracestate` header. They belong to the caller's trace, so without that they
    /// are dropped.
    void receive_state(std::string_view tracestate);
    /// The `tracestate` for calls that this operation makes. Empty when there is nothing to send.
    [[nodiscard]] const std::string& tracestate() const noexcept { return state_; }

    Baggage baggage;

private:
    std::string trace_id_;
    std::string span_id_;
    std::string state_;
    unsigned flags_ = 1;
    bool continued_ = false;
};

}  // namespace layerbench::probe
