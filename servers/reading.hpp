#pragma once

#include <algorithm>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/field.hpp>
#include <cstdint>
#include <string_view>

namespace layerbench::servers {

inline constexpr std::uint64_t largest_read_bytes = 65'536;

/// Beast reads as much as its buffer has room for, which is 512 bytes unless something has made it grow. A
/// body goes to the parser as it comes, so nothing does.
template <typename Parser>
void make_room_for_body(boost::beast::flat_buffer& buffer, const Parser& parser) {
    buffer.reserve(std::min(parser.content_length().value_or(largest_read_bytes), largest_read_bytes));
}

/// For a request whose body is still to come. Tells a client that waits for it to go on, and then calls
/// `read`.
template <typename Stream, typename Request, typename Read>
void ask_for_body(Stream& stream, Request& request, Read read) {
    constexpr auto expect = boost::beast::http::field::expect;
    if (request.version() < 11 || !request.body().empty() ||
        !boost::beast::iequals(request[expect], "100-continue"))
        return read();
    request.erase(expect);
    static constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    boost::asio::async_write(stream, boost::asio::buffer(go_on),
                             [read = std::move(read)](boost::system::error_code error, std::size_t) {
                                 if (!error) read();
                             });
}

}  // namespace layerbench::servers
