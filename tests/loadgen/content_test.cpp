#include "loadgen/content.hpp"

#include <brotli/encode.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <zlib.h>
#include <zstd.h>

#include "harness/analysis/replies/replies.hpp"

namespace layerbench::loadgen {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

/// "raw" is deflate without zlib's header.
std::string packed(const std::string& coding, std::string text) {
    std::string out(2 * text.size() + 100, '\0');
    auto* from = reinterpret_cast<std::uint8_t*>(text.data());
    auto* to = reinterpret_cast<std::uint8_t*>(out.data());
    std::size_t size = out.size();
    if (coding == "zstd") {
        size = ::ZSTD_compress(to, size, from, text.size(), 1);
    } else if (coding == "br") {
        ::BrotliEncoderCompress(1, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, text.size(), from, &size, to);
    } else {
        z_stream stream{.next_in = from,
                        .avail_in = static_cast<uInt>(text.size()),
                        .next_out = to,
                        .avail_out = static_cast<uInt>(size)};
        deflateInit2(&stream, 1, Z_DEFLATED, coding == "gzip" ? 31 : coding == "raw" ? -15 : 15, 8, 0);
        ::deflate(&stream, Z_FINISH);
        size = stream.total_out;
        ::deflateEnd(&stream);
    }
    out.resize(size);
    return out;
}

/// Its text, or what is wrong with it.
std::string read_as(const std::string& coding, const std::string& body, bool is_grpc = false) {
    Reply reply{
        .status = 200, .body = body, .coding = coding == "raw" ? "deflate" : coding, .is_grpc = is_grpc};
    const auto fault = Decoder{}.decode(reply);
    return fault ? fault->detail : text_of(reply);
}

std::string framed(const std::string& message, bool is_compressed = false) {
    return std::string{static_cast<char>(is_compressed), 0, 0, 0, static_cast<char>(message.size())} +
           message;
}

RC_GTEST_PROP(Content, EveryCodingGivesItsTextBackAndNoPartOfItDoes, (const std::string& piece)) {
    std::string text;
    for (auto times = *rc::gen::element(1, 2000); times-- > 0;) text += piece;
    const auto coding = *rc::gen::element("gzip"s, "deflate"s, "raw"s, "br"s, "zstd"s);
    const std::string body = packed(coding, text);
    RC_ASSERT(read_as(coding, body) == text);
    RC_PRE(body.size() > 1U);
    const std::string part = body.substr(0, *rc::gen::inRange<std::size_t>(1, body.size()));
    RC_ASSERT(read_as(coding, part).starts_with("sent a body that is not valid"));
}

RC_GTEST_PROP(Content, AnyBytesInAGrpcMessageGiveJson, (const std::string& bytes)) {
    const std::string text = read_as("", framed(bytes.substr(0, 120)), true);
    RC_ASSERT(text.starts_with('{') || text.starts_with('"'));
}

TEST(Content, CodingsComeOffInTurnAndAnUnknownOneStaysOn) {
    EXPECT_EQ(read_as("GZIP, br", packed("br", packed("gzip", "a") + packed("gzip", "b"))), "ab");
    EXPECT_EQ(read_as("aes128gcm", "secret"), "secret");
}

TEST(Content, IsBounded) {
    std::string bomb;
    const std::string mebibyte = packed("zstd", std::string(1 << 20, 'a'));
    for (int i = 0; i < 65; ++i) bomb += mebibyte;
    EXPECT_EQ(read_as("zstd", bomb), "sent a body that decodes to more than 64 MiB");
}

TEST(Content, GrpcIsReadByItsWireStructure) {
    const std::string message = "\x0a\x03tea\x12\x03\x08\xc2\x03\x18\x01\x18\x02";
    const std::string json = R"({"1":"tea","2":{"1":450},"3":[1,2]})";
    EXPECT_EQ(read_as("", framed(message), true), json);
    EXPECT_EQ(read_as("gzip", framed(packed("gzip", message), true) + framed(message), true),
              "[" + json + "," + json + "]");
}

TEST(Content, AGrpcNumberMayGrowLongerButAWrongOneBehindAnIdIsFound) {
    const auto replies = [](const std::vector<std::string>& messages) {
        std::vector<Fetched> all;
        all.reserve(messages.size());
        for (const std::string& message : messages)
            all.push_back({{.status = 200,
                            .body_bytes = message.size() + 5,
                            .body = framed(message),
                            .is_grpc = true}});
        return all;
    };
    EXPECT_FALSE(check_reply(replies({"\x08\x80\x01"})[0].reply,
                             expectation_from(replies({"\x08\x7f", "\x08\x7f"}), {})));
    EXPECT_THAT(reply_difference(replies({"\x08\x01\x10\x05", "\x08\x81\x01\x10\x05"}),
                                 replies({"\x08\x02\x10\x06", "\x08\x82\x01\x10\x06"}),
                                 [](std::string_view text) { return std::string{text}; })
                    .value_or(""),
                HasSubstr(R"(/2 has "6" where base has "5")"));
}

}  // namespace
}  // namespace layerbench::loadgen
