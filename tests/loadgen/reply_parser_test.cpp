#include "loadgen/reply_parser.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/loadgen/parse_both_ways.hpp"

namespace layerbench::testing {
namespace {

std::size_t pick(std::size_t below) {
    return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, below));
}

/// A well-formed reply with this body, in a framing and a spelling drawn at random.
std::string any_reply(const std::string& body) {
    std::string bytes = pick(3) == 0 ? "HTTP/1.1 100 Continue\r\n\r\n" : "";
    bytes += fmt::format("HTTP/1.1 {} Reason\r\n", pick(2) == 0 ? 200 : 404);
    if (pick(2) == 0) bytes += "X-Content-Length: 7\r\nEmpty:\r\n";
    if (pick(2) == 0)
        return bytes +
               fmt::format("{}:{}{} \r\n\r\n", pick(2) == 0 ? "Content-Length" : "content-LENGTH",
                           std::string(pick(3), ' '), body.size()) +
               body;
    bytes += "Transfer-Encoding: gzip, Chunked\r\n\r\n";
    for (std::size_t at = 0; at < body.size();) {
        const std::string chunk = body.substr(at, 1 + pick(20));
        bytes += fmt::format("{:X}{}\r\n{}\r\n", chunk.size(), pick(3) == 0 ? ";a=b" : "", chunk);
        at += chunk.size();
    }
    return bytes + (pick(2) == 0 ? "0\r\n\r\n" : "0\r\nTrailer: x\r\n\r\n");
}

RC_GTEST_PROP(ReplyParser, FindsTheEndOfAnyReplyInAnyPieces,
              (const std::string& body, const std::string& next)) {
    const std::string reply = any_reply(body);
    const auto ours = parse_with_ours(reply + next, false, 1 + pick(64));
    RC_ASSERT(ours.has_value());
    RC_ASSERT(ours->body == body);
    RC_ASSERT(ours->length == reply.size());
    RC_ASSERT(ours == parse_with_beast(reply + next, false));
}

RC_GTEST_PROP(ReplyParser, NeverTakesPartOfAReplyForAWholeOne, (const std::string& body)) {
    const std::string reply = any_reply(body);
    RC_ASSERT(!parse_with_ours(reply.substr(0, pick(reply.size())), false, 7));
}

RC_GTEST_PROP(ReplyParser, AgreesWithBeastOnDamagedRepliesThatBothAccept,
              (const std::string& body, bool to_head)) {
    std::string reply = any_reply(body);
    reply[pick(reply.size())] = *rc::gen::elementOf(std::string{"0123456789aF:;, \r\n"});
    const auto ours = parse_with_ours(reply, to_head, 1 + pick(64));
    const auto theirs = parse_with_beast(reply, to_head);
    RC_ASSERT(ours == parse_with_ours(reply, to_head, reply.size()));
    if (ours && theirs) RC_ASSERT(ours == theirs);
}

TEST(ReplyParser, KnowsWhichRepliesHaveNoBodyOrEndByClosing) {
    EXPECT_EQ(parse_with_ours("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nHTTP/", true, 9).value().body, "");
    EXPECT_EQ(parse_with_ours("HTTP/1.1 304\r\nContent-Length: 5\r\n\r\nHTTP/", false, 9).value().body, "");
    EXPECT_EQ(parse_with_ours("HTTP/1.0 200 OK\r\n\r\nto the end", false, 9).value().body, "to the end");
}

TEST(ReplyParser, EndsAStreamAfterItsEventsHoweverTheyAreChunked) {
    const auto body_of = [](const std::string& type, const std::string& chunks) {
        const std::string whole =
            "HTTP/1.1 200 OK\r\nContent-Type: " + type + "\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks;
        std::string_view input = whole;
        loadgen::ReplyParser parser{{.keep_body = true, .count_events = true, .most_events = 2}};
        return parser.feed(input) == loadgen::ReplyParser::Step::done && !parser.reply().keep_alive
                   ? parser.reply().body
                   : "";
    };
    EXPECT_EQ(body_of("Text/Event-Stream; charset=utf-8", "a\r\ndata:a\n\nda\r\n9\r\nta:b\n\nc\n\n\r\n"),
              "data:a\n\ndata:b\n\n");
    EXPECT_EQ(body_of("application/x-ndjson", "6\r\na\nb\nc\n\r\n"), "a\nb\n");
    EXPECT_EQ(body_of("text/event-stream", "6\r\na\nb\nc\n\r\n"), "");
}

RC_GTEST_PROP(ServerSentEvents, AreTheBlocksThatHaveDataWhateverTheirLineEndsAndPieces, ()) {
    const std::vector<std::string> with_data{"data: x", "data:", "data"};
    const std::vector<std::string> without{": data",      "retry: 5", "event: data", "id: 1",
                                           "database: x", " data: x", "dat",         "Data: x"};
    const std::string end = *rc::gen::element<std::string>("\n", "\r", "\r\n");
    std::string stream = pick(2) == 0 ? "" : "\xEF\xBB\xBF";
    std::uint64_t expected = 0;
    for (std::size_t blocks = pick(8); blocks > 0; --blocks) {
        bool has_data = false;
        for (std::size_t lines = pick(4); lines > 0; --lines) {
            const bool is_data = pick(3) == 0;
            stream += *rc::gen::elementOf(is_data ? with_data : without) + end;
            has_data = has_data || is_data;
        }
        stream += end;
        expected += has_data ? 1 : 0;
    }
    stream += "data: unfinished" + end;
    loadgen::EventScanner scanner{"text/event-stream"};
    std::uint64_t events = 0;
    for (std::string_view rest = stream; !rest.empty();)
        rest.remove_prefix(scanner.scan(rest.substr(0, 1 + pick(9)), events, 0).size());
    RC_ASSERT(events == expected);
}

TEST(ReplyParser, RefusesAmbiguousFraming) {
    for (const std::string headers :
         {"Content-Length: 1\r\nContent-Length: 2", "Content-Length: -1", "Content-Length: 1x",
          "Content-Length: 99999999999999999999", "Content-Length: 1\r\nTransfer-Encoding: chunked"}) {
        EXPECT_FALSE(parse_with_ours("HTTP/1.1 200 OK\r\n" + headers + "\r\n\r\n0\r\n\r\n", false, 9))
            << headers;
    }
}

}  // namespace
}  // namespace layerbench::testing
