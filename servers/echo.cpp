// The floor: the kernel and Asio. Counts bytes, and writes the canned reply once per request. Over
// TLS it is the rung `tls`.

#include "servers/controls.hpp"
#include "servers/unparsed.hpp"
#include "servers/writing.hpp"

namespace layerbench::servers {
namespace {

template <typename Stream, typename Requests>
class Echo : public std::enable_shared_from_this<Echo<Stream, Requests>> {
public:
    Echo(Stream socket, const Recordings& recordings, const Options& options)
        : socket_{std::move(socket)}, requests_{recordings, options} {}

    void next() {
        const std::string_view reply = requests_.next_write();
        if (reply.empty()) return read();
        write_whole(socket_, reply, [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
            if (!error) next();
        });
    }

private:
    void read() {
        const std::span<char> room = requests_.room();
        if (room.empty()) return;
        socket_.async_read_some(boost::asio::buffer(room.data(), room.size()),
                                [this, self = this->shared_from_this()](ErrorCode error, std::size_t bytes) {
                                    if (error) return;
                                    requests_.received(bytes);
                                    next();
                                });
    }

    Stream socket_;
    Requests requests_;
};

}  // namespace

AcceptHandler echo_control(const Recordings& recordings, const Options& options, const Doorway& doorway) {
    return accepting(doorway, [&recordings, &options]<typename Stream>(Stream socket) {
        options.tagged
            ? std::make_shared<Echo<Stream, TaggedRequests>>(std::move(socket), recordings, options)->next()
            : std::make_shared<Echo<Stream, CountedRequests>>(std::move(socket), recordings, options)->next();
    });
}

}  // namespace layerbench::servers
