// The floor: the kernel and Asio. Counts bytes, and writes the canned reply once per request. Over
// TLS it is the rung `tls`.

#include <cstring>

#include "servers/controls.hpp"
#include "servers/reading.hpp"
#include "servers/writing.hpp"

namespace layerbench::servers {
namespace {

template <typename Stream>
class Echo : public std::enable_shared_from_this<Echo<Stream>> {
public:
    Echo(Stream socket, const std::string& reply, std::size_t request_bytes, bool gathers)
        : socket_{std::move(socket)}, reply_{reply}, request_bytes_{request_bytes}, gathers_{gathers} {}

    void next() { request_bytes_ != 0 && unanswered_ >= request_bytes_ ? write() : read(); }

private:
    void read() {
        socket_.async_read_some(boost::asio::buffer(input_),
                                [this, self = this->shared_from_this()](ErrorCode error, std::size_t bytes) {
                                    unanswered_ += bytes;
                                    if (!error && (request_bytes_ != 0 || learn_length(bytes))) next();
                                });
    }

    // As many writes as on the rungs above: HTTP/1.1 has one for each reply, even when requests are
    // pipelined, and HTTP/2 gathers them.
    void write() {
        const std::size_t replies = gathers_ ? unanswered_ / request_bytes_ : 1;
        unanswered_ -= replies * request_bytes_;
        gathered_.clear();
        for (std::size_t i = 0; replies > 1 && i < replies; ++i) gathered_ += reply_;
        write_whole(socket_, replies > 1 ? gathered_ : reply_,
                    [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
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

    Stream socket_;
    const std::string& reply_;
    std::size_t request_bytes_;
    bool gathers_;
    std::string gathered_;
    std::size_t unanswered_ = 0;
    std::string first_request_;
    // A large request is read in pieces as large as on the rungs above.
    std::vector<char> input_ =
        std::vector<char>(std::clamp<std::size_t>(request_bytes_, 16'384, largest_read_bytes));
};

/// For requests that differ. The tag near the start of each says where it ends, and which reply it wants.
template <typename Stream>
class TaggedEcho : public std::enable_shared_from_this<TaggedEcho<Stream>> {
public:
    TaggedEcho(Stream socket, const Recordings& recordings, bool gathers)
        : socket_{std::move(socket)}, recordings_{recordings}, gathers_{gathers} {}

    void next() {
        const std::string* reply = pass_request();
        if (reply == nullptr) return read();
        const std::string* another = gathers_ ? pass_request() : nullptr;
        if (another == nullptr) return write(*reply);
        for (gathered_ = *reply; another != nullptr; another = pass_request()) gathered_ += *another;
        write(gathered_);
    }

private:
    /// Returns the reply that the next request wants, if all of it has come.
    const std::string* pass_request() {
        if (!tag_) {
            const std::size_t space = unread_.find(' ');
            if (space == std::string_view::npos || unread_.size() <= space + RouteTag::size) return nullptr;
            tag_ = RouteTag::read(unread_.substr(space + 1));
            is_broken_ = !tag_ || tag_->request_bytes == 0;
            if (is_broken_) return nullptr;
        }
        const std::size_t passed = std::min(tag_->request_bytes, unread_.size());
        unread_.remove_prefix(passed);
        tag_->request_bytes -= passed;
        if (tag_->request_bytes > 0) return nullptr;
        return &recordings_.of_route(std::exchange(tag_, std::nullopt)->route).bytes;
    }

    void read() {
        const std::size_t kept = unread_.size();
        if (is_broken_ || kept == input_.size()) return;
        if (kept > 0) std::memmove(input_.data(), unread_.data(), kept);
        if (tag_ && tag_->request_bytes > input_.size()) input_.resize(largest_read_bytes);
        socket_.async_read_some(
            boost::asio::buffer(input_) + kept,
            [this, kept, self = this->shared_from_this()](ErrorCode error, std::size_t bytes) {
                unread_ = {input_.data(), kept + bytes};
                if (!error) next();
            });
    }

    void write(const std::string& reply) {
        write_whole(socket_, reply, [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
            if (!error) next();
        });
    }

    Stream socket_;
    const Recordings& recordings_;
    bool gathers_;
    bool is_broken_ = false;
    std::string gathered_;
    std::vector<char> input_ = std::vector<char>(16'384);
    std::string_view unread_;
    std::optional<RouteTag> tag_;  ///< Of the request being read, with the bytes that are still to come.
};

}  // namespace

AcceptHandler echo_control(const Recordings& recordings, const Options& options, const Doorway& doorway) {
    return accepting(doorway, [&recordings, &options]<typename Stream>(Stream socket) {
        if (options.tagged)
            return std::make_shared<TaggedEcho<Stream>>(std::move(socket), recordings, options.gathers)
                ->next();
        std::make_shared<Echo<Stream>>(std::move(socket), recordings.of_route(0).bytes, options.request_bytes,
                                       options.gathers)
            ->next();
    });
}

}  // namespace layerbench::servers
