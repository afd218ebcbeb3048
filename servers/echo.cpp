// The floor: the kernel and Asio. Counts bytes, and writes the canned reply once per request.

#include <boost/asio/write.hpp>
#include <cstring>

#include "servers/controls.hpp"
#include "servers/reading.hpp"

namespace layerbench::servers {
namespace {

class Echo : public std::enable_shared_from_this<Echo> {
public:
    Echo(Socket socket, const std::string& reply, std::size_t request_bytes)
        : socket_{std::move(socket)}, reply_{reply}, request_bytes_{request_bytes} {}

    void next() { request_bytes_ != 0 && unanswered_ >= request_bytes_ ? write() : read(); }

private:
    void read() {
        socket_.async_read_some(boost::asio::buffer(input_),
                                [this, self = shared_from_this()](ErrorCode error, std::size_t bytes) {
                                    unanswered_ += bytes;
                                    if (!error && (request_bytes_ != 0 || learn_length(bytes))) next();
                                });
    }

    // One write per reply, as on the rungs above, even when requests are pipelined.
    void write() {
        unanswered_ -= request_bytes_;
        boost::asio::async_write(socket_, boost::asio::buffer(reply_),
                                 [this, self = shared_from_this()](ErrorCode error, std::size_t) {
                                     if (!error) next();
                                 });
    }

    // For use by hand, when nobody told us the length. Returns false if this is not HTTP.
    bool learn_length(std::size_t bytes) {
        first_request_.append(input_.data(), bytes);
        const auto length = first_request_length(first_request_);
        request_bytes_ = length.value_or(0);
        return length != 0;
    }

    Socket socket_;
    const std::string& reply_;
    std::size_t request_bytes_;
    std::size_t unanswered_ = 0;
    std::string first_request_;
    // A large request is read in pieces as large as on the rungs above.
    std::vector<char> input_ =
        std::vector<char>(std::clamp<std::size_t>(request_bytes_, 16'384, largest_read_bytes));
};

/// For requests that differ. The tag near the start of each says where it ends, and which reply it wants.
class TaggedEcho : public std::enable_shared_from_this<TaggedEcho> {
public:
    TaggedEcho(Socket socket, const Recordings& recordings)
        : socket_{std::move(socket)}, recordings_{recordings} {}

    void next() {
        if (!tag_) {
            const std::size_t space = unread_.find(' ');
            if (space == std::string_view::npos || unread_.size() <= space + RouteTag::size) return read();
            tag_ = RouteTag::read(unread_.substr(space + 1));
            if (!tag_ || tag_->request_bytes == 0) return;
        }
        const std::size_t passed = std::min(tag_->request_bytes, unread_.size());
        unread_.remove_prefix(passed);
        tag_->request_bytes -= passed;
        tag_->request_bytes == 0 ? write() : read();
    }

private:
    void read() {
        const std::size_t kept = unread_.size();
        if (kept == input_.size()) return;
        if (kept > 0) std::memmove(input_.data(), unread_.data(), kept);
        if (tag_ && tag_->request_bytes > input_.size()) input_.resize(largest_read_bytes);
        socket_.async_read_some(boost::asio::buffer(input_) + kept,
                                [this, kept, self = shared_from_this()](ErrorCode error, std::size_t bytes) {
                                    unread_ = {input_.data(), kept + bytes};
                                    if (!error) next();
                                });
    }

    void write() {
        const std::string& reply = recordings_.of_route(tag_->route).bytes;
        tag_.reset();
        boost::asio::async_write(socket_, boost::asio::buffer(reply),
                                 [this, self = shared_from_this()](ErrorCode error, std::size_t) {
                                     if (!error) next();
                                 });
    }

    Socket socket_;
    const Recordings& recordings_;
    std::vector<char> input_ = std::vector<char>(16'384);
    std::string_view unread_;
    std::optional<RouteTag> tag_;  ///< Of the request being read, with the bytes that are still to come.
};

}  // namespace

AcceptHandler tagged_echo_control(const Recordings& recordings) {
    return
        [&recordings](Socket socket) { std::make_shared<TaggedEcho>(std::move(socket), recordings)->next(); };
}

AcceptHandler echo_control(const Recording& recording, std::size_t request_bytes) {
    return [&recording, request_bytes](Socket socket) {
        std::make_shared<Echo>(std::move(socket), recording.bytes, request_bytes)->next();
    };
}

}  // namespace layerbench::servers
