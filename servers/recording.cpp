#include "servers/recording.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <fstream>
#include <limits>
#include <sstream>
#include <stdexcept>

namespace layerbench::servers {
namespace {

constexpr std::string_view hello =
    "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!";

/// Gives the parser as much of `bytes` as it takes, and returns how much that was.
template <typename Parser>
std::size_t feed(Parser& parser, std::string_view bytes, boost::system::error_code& error) {
    std::size_t used = 0;
    while (used < bytes.size() && !parser.is_done() && !error) {
        used += parser.put(boost::asio::buffer(bytes.substr(used)), error);
    }
    return used;
}

Response parse_reply(std::string_view bytes, const std::string& path) {
    http::response_parser<http::string_body> parser;
    parser.header_limit(std::numeric_limits<std::uint32_t>::max());
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    parser.skip(bytes.find("\r\n\r\n") + 4 == bytes.size());  // A reply to HEAD announces a body it lacks.
    boost::system::error_code error;
    feed(parser, bytes, error);
    if (!error && !parser.is_done() && parser.got_some()) parser.put_eof(error);
    if (error || !parser.is_done()) {
        throw std::runtime_error{"--reply " + path + " is not a whole HTTP reply (" +
                                 (error ? error.message() : "it is empty") +
                                 "). Record one with: curl --include --raw URL"};
    }
    const bool ends_by_closing = parser.need_eof();
    Response reply = parser.release();
    if (parser.skip() && reply.chunked()) reply.chunked(false);
    if (ends_by_closing) reply.content_length(reply.body().size());
    reply.version(11);
    if (!reply.keep_alive()) reply.keep_alive(true);
    return reply;
}

std::string read_file(const std::string& path) {
    std::ifstream file{path, std::ios::binary};
    if (!file) throw std::runtime_error{"cannot read --reply " + path};
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return bytes.str();
}

Recording load_recording(const std::string& path) {
    Response reply = parse_reply(path.empty() ? std::string{hello} : read_file(path), path);
    Recording recording;
    recording.status = reply.result_int();
    if (reply.reason() != http::obsolete_reason(reply.result())) recording.reason = reply.reason();
    for (const auto& field : reply) {
        recording.headers.push_back({field.name(), field.name_string(), field.value()});
    }
    recording.is_binary = reply[http::field::content_type] == "application/octet-stream";
    recording.body = std::move(reply.body());

    Response rebuilt;
    build_response(recording, rebuilt);
    std::ostringstream bytes;
    bytes << rebuilt;
    recording.bytes = bytes.str();
    recording.head_bytes = recording.bytes.find("\r\n\r\n") + 4;
    return recording;
}

}  // namespace

Recordings::Recordings(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) all_.push_back(load_recording(path));
    if (all_.empty()) all_.push_back(load_recording({}));
}

std::optional<std::size_t> first_request_length(std::string_view bytes) {
    http::request_parser<http::string_body> parser;
    parser.header_limit(control_limits.header_bytes);
    parser.body_limit(control_limits.body_bytes);
    boost::system::error_code error;
    const std::size_t used = feed(parser, bytes, error);
    if (parser.is_done()) return used;
    if ((error && error != http::error::need_more) || bytes.size() > control_limits.body_bytes) return 0;
    return std::nullopt;
}

}  // namespace layerbench::servers
