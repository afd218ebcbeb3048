#include "tests/loadgen/parse_both_ways.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "loadgen/reply_parser.hpp"

namespace layerbench::testing {

std::optional<Parsed> parse_with_ours(std::string_view bytes, bool to_head, std::size_t piece) {
    using Step = loadgen::ReplyParser::Step;
    loadgen::ReplyParser parser{{.answers_head = to_head, .keep_body = true}};
    std::size_t used = 0;
    Step step = Step::need_more;
    while (used < bytes.size() && step == Step::need_more) {
        std::string_view input = bytes.substr(used, piece);
        used += input.size();
        step = parser.feed(input);
        used -= input.size();
    }
    if (step == Step::malformed || (step == Step::need_more && !parser.ends_at_close())) return std::nullopt;
    return Parsed{parser.reply().status, parser.reply().body, used};
}

std::optional<Parsed> parse_with_beast(std::string_view bytes, bool to_head) {
    namespace http = boost::beast::http;
    for (std::size_t used = 0;;) {
        http::response_parser<http::string_body> parser;
        parser.skip(to_head);
        boost::system::error_code error;
        while (used < bytes.size() && !parser.is_done() && !error)
            used += parser.put(boost::asio::buffer(bytes.substr(used)), error);
        if (!error && parser.is_header_done() && !parser.is_done()) parser.put_eof(error);
        if (error || !parser.is_done()) return std::nullopt;
        const auto status = static_cast<int>(parser.get().result_int());
        if (status >= 200 || status == 101) return Parsed{status, parser.get().body(), used};
    }
}

}  // namespace layerbench::testing
