// Echo plus the parser: reads each request with Beast, and writes the canned reply.

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <optional>

#include "servers/controls.hpp"
#include "servers/reading.hpp"
#include "servers/writing.hpp"

namespace layerbench::servers {
namespace {

template <typename Stream>
class Preformatted : public std::enable_shared_from_this<Preformatted<Stream>> {
public:
    Preformatted(Stream socket, const Recordings& recordings)
        : socket_{std::move(socket)}, recordings_{recordings} {}

    void read() {
        parser_.emplace();
        parser_->header_limit(control_limits.header_bytes);
        parser_->body_limit(control_limits.body_bytes);
        parser_->eager(true);
        read_some();
    }

private:
    void read_some() {
        http::async_read_some(socket_, buffer_, *parser_,
                              [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
                                  if (error) return;
                                  if (parser_->is_done()) return write();
                                  make_room_for_body(buffer_, *parser_);
                                  ask_for_body(socket_, parser_->get(), [this, self] { read_some(); });
                              });
    }

    void write() {
        const Recording& recording = recordings_.for_request(parser_->get());
        const bool head_only = parser_->get().method() == http::verb::head;
        const std::size_t length = head_only ? recording.head_bytes : recording.bytes.size();
        write_whole(socket_, {recording.bytes.data(), length},
                    [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
                        if (!error && parser_->keep_alive()) read();
                    });
    }

    Stream socket_;
    const Recordings& recordings_;
    boost::beast::flat_buffer buffer_{control_limits.body_bytes};
    std::optional<http::request_parser<http::string_body>> parser_;
};

}  // namespace

AcceptHandler preformatted_control(const Recordings& recordings, const Doorway& doorway) {
    return accepting(doorway, [&recordings]<typename Stream>(Stream socket) {
        std::make_shared<Preformatted<Stream>>(std::move(socket), recordings)->read();
    });
}

}  // namespace layerbench::servers
