#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "servers/options.hpp"
#include "servers/reading.hpp"
#include "servers/recording.hpp"

// Finding where one connection's requests end, without parsing them. Each class offers room to read into, is
// told how much came, and gives the bytes to write.
namespace layerbench::servers {

/// For requests that are all equally long.
class CountedRequests {
public:
    CountedRequests(const Recordings& recordings, const Options& options)
        : reply_{recordings.of_route(0).bytes},
          request_bytes_{options.request_bytes},
          gathers_{options.gathers} {}

    /// Empty if this is not HTTP.
    std::span<char> room() { return is_broken_ ? std::span<char>{} : input_; }

    void received(std::size_t bytes) {
        unanswered_ += bytes;
        if (request_bytes_ != 0) return;
        // For use by hand, when nobody told us the length.
        first_request_.append(input_.data(), bytes);
        const auto length = first_request_length(first_request_);
        request_bytes_ = length.value_or(0);
        is_broken_ = length == 0;
    }

    /// Empty until a whole request has come. There are as many writes as on the rungs above: HTTP/1.1 has
    /// one for each reply, even when requests are pipelined, and HTTP/2 gathers them.
    std::string_view next_write() {
        if (request_bytes_ == 0 || unanswered_ < request_bytes_) return {};
        const std::size_t replies = gathers_ ? unanswered_ / request_bytes_ : 1;
        unanswered_ -= replies * request_bytes_;
        if (replies == 1) return reply_;
        gathered_.clear();
        for (std::size_t i = 0; i < replies; ++i) gathered_ += reply_;
        return gathered_;
    }

private:
    const std::string& reply_;
    std::size_t request_bytes_;
    bool gathers_;
    bool is_broken_ = false;
    std::string gathered_;
    std::size_t unanswered_ = 0;
    std::string first_request_;
    // A large request is read in pieces as large as on the rungs above.
    std::vector<char> input_ =
        std::vector<char>(std::clamp<std::size_t>(request_bytes_, 16'384, largest_read_bytes));
};

/// For requests that differ. The tag near the start of each says where it ends, and which reply it wants.
class TaggedRequests {
public:
    TaggedRequests(const Recordings& recordings, const Options& options)
        : recordings_{recordings}, gathers_{options.gathers} {}

    std::span<char> room() {
        const std::size_t kept = unread_.size();
        if (is_broken_) return {};
        if (kept > 0) std::memmove(input_.data(), unread_.data(), kept);
        if (tag_ && tag_->request_bytes > input_.size()) input_.resize(largest_read_bytes);
        unread_ = {input_.data(), kept};
        return std::span{input_}.subspan(kept);
    }

    void received(std::size_t bytes) { unread_ = {input_.data(), unread_.size() + bytes}; }

    std::string_view next_write() {
        const std::string* reply = pass_request();
        if (reply == nullptr) return {};
        const std::string* another = gathers_ ? pass_request() : nullptr;
        if (another == nullptr) return *reply;
        for (gathered_ = *reply; another != nullptr; another = pass_request()) gathered_ += *another;
        return gathered_;
    }

private:
    /// Returns the reply that the next request wants, if all of it has come.
    const std::string* pass_request() {
        if (!tag_) {
            const std::size_t space = unread_.find(' ');
            if (space == std::string_view::npos || unread_.size() <= space + RouteTag::size) return nullptr;
            tag_ = RouteTag::read(unread_.substr(space + 1));
            is_broken_ = !tag_ || tag_->request_bytes == 0;
            if (is_broken_) {
                tag_.reset();
                return nullptr;
            }
        }
        const std::size_t passed = std::min(tag_->request_bytes, unread_.size());
        unread_.remove_prefix(passed);
        tag_->request_bytes -= passed;
        if (tag_->request_bytes > 0) return nullptr;
        return &recordings_.of_route(std::exchange(tag_, std::nullopt)->route).bytes;
    }

    const Recordings& recordings_;
    bool gathers_;
    bool is_broken_ = false;
    std::string gathered_;
    std::vector<char> input_ = std::vector<char>(16'384);
    std::string_view unread_;
    std::optional<RouteTag> tag_;  ///< Of the request being read, with the bytes that are still to come.
};

}  // namespace layerbench::servers
