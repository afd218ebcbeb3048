// WebSocket, with no socket.

#include "loadgen/websocket.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/loadgen/read_frames.hpp"

namespace layerbench::loadgen {
namespace {

/// As a server sends it, with no mask.
std::string server_frame(Opcode opcode, std::string_view payload, bool is_final = true) {
    std::string frame;
    append_frame(frame, opcode, payload, 0);
    frame.erase(frame.size() - payload.size() - 4, 4);
    frame[1] &= 0x7F;
    if (!is_final) frame[0] &= 0x7F;
    return frame;
}

/// A client's short frames, each led by its opcode.
std::vector<std::string> unmasked(std::string_view bytes) {
    std::vector<std::string> frames;
    for (std::size_t size = 0; !bytes.empty(); bytes.remove_prefix(6 + size)) {
        size = bytes[1] & 0x7F;
        std::string& frame = frames.emplace_back(std::to_string(bytes[0] & 0x0F) + ":");
        for (std::size_t at = 0; at < size; ++at)
            frame += static_cast<char>(bytes[6 + at] ^ bytes[2 + at % 4]);
    }
    return frames;
}

RC_GTEST_PROP(Frames, AMessageComesWholeWhateverItsFragmentsAndThePingsBetween, ()) {
    const auto sizes = *rc::gen::resize(4, rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(
                                               rc::gen::element(0, 1, 125, 126, 65'535, 65'536))));
    std::string bytes;
    std::string message = "2:";
    std::vector<std::string> expected;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        const std::string part(sizes[i], static_cast<char>('a' + i));
        bytes += server_frame(Opcode::ping, "hi") +
                 server_frame(i == 0 ? Opcode::binary : Opcode::continuation, part, i + 1 == sizes.size());
        message += part;
        expected.emplace_back("9:hi");
    }
    expected.push_back(message);
    RC_ASSERT(testing::read_frames(bytes, *rc::gen::element<std::size_t>(7, 100, 100'000)) == expected);
}

RC_GTEST_PROP(Frames, AnyBytesReadAlikeInAnyPieces, ()) {
    const auto bytes =
        *rc::gen::container<std::string>(rc::gen::element<char>(0, 1, 2, 3, 126, '\x80', '\x81', '\x89'));
    RC_ASSERT(testing::read_frames(bytes, 1) == testing::read_frames(bytes, 1000));
}

TEST(Frames, AMessageMayBeCompressedOnlyWhereThatWasOffered) {
    std::string frame = server_frame(Opcode::text, "packed");
    frame[0] |= 0x40;
    for (const bool offered : {false, true}) {
        std::string_view input = frame;
        EXPECT_EQ(FrameParser{offered}.feed(input).ends_message, offered);
        EXPECT_EQ(upgrade_request("GET / HTTP/1.1\r\n\r\n", offered).find("permessage-deflate") !=
                      std::string::npos,
                  offered);
    }
}

class Sockets : public ::testing::Test {
protected:
    std::string sent() {
        std::string bytes{protocol.output()};
        protocol.mark_sent(bytes.size());
        return bytes;
    }

    /// What the last of the bytes amounted to.
    Received give(std::string_view bytes) {
        Received last;
        while (!bytes.empty() && !last.fault) last = protocol.read(bytes);
        return last;
    }

    void upgrade() {
        EXPECT_THAT(sent(), ::testing::AllOf(::testing::StartsWith(
                                                 "GET /chat HTTP/1.1\r\nOrigin: here\r\nConnection: Upgrade"),
                                             ::testing::EndsWith("\r\n\r\n")));
        EXPECT_FALSE(
            give("HTTP/1.1 101 Go\r\nSec-WebSocket-Accept: HT2xRk1gHIFxyJuyHhfibiSsuCk=\r\n\r\n").fault);
    }

    std::vector<Fetched> unused;
    Workload workload{
        .scenario = Scenario::of({"GET /chat HTTP/1.1\r\nOrigin: here\r\nContent-Length: 5\r\n\r\nhello"}),
        .record = &unused};
    User user{workload.scenario, 0};
    WebSocket protocol{workload, {&user, 1}};
};

TEST_F(Sockets, AMessageWaitsForTheGreetingAndAPingIsAnswered) {
    workload.link.greetings = 1;
    protocol.request({});
    upgrade();
    EXPECT_EQ(sent(), "");
    EXPECT_EQ(give(server_frame(Opcode::text, "welcome") + server_frame(Opcode::ping, "there?")).reply,
              nullptr);
    EXPECT_THAT(unmasked(sent()), ::testing::ElementsAre("1:hello", "10:there?"));
    const Received received =
        give(server_frame(Opcode::binary, "h", false) + server_frame(Opcode::continuation, "i"));
    ASSERT_NE(received.reply, nullptr);
    EXPECT_EQ(received.reply->body, "hi");
    EXPECT_EQ(header_in(*received.reply, "content-type"), "application/octet-stream");
    EXPECT_EQ(give(server_frame(Opcode::text, "more")).fault.value().kind, Fault::Kind::surplus);
}

TEST_F(Sockets, AnOrderlyCloseIsRoutineAndAnyOtherIsAFault) {
    workload.link.binary = true;
    protocol.request({});
    upgrade();
    give(server_frame(Opcode::text, "hi"));
    protocol.request({});
    EXPECT_FALSE(give(server_frame(Opcode::close, "\x03\xE9")).fault);
    EXPECT_TRUE(protocol.is_over());
    EXPECT_FALSE(protocol.read_end().fault);
    protocol.restart();
    upgrade();
    EXPECT_THAT(unmasked(sent()), ::testing::ElementsAre("2:hello"));
    EXPECT_EQ(give(server_frame(Opcode::close, "\x03\xF3")).fault.value().detail,
              "closed a WebSocket with code 1011");
}

TEST_F(Sockets, AnUpgradeThatIsRefusedOrMisunderstoodIsAFault) {
    protocol.request({});
    EXPECT_EQ(give("HTTP/1.1 403 No\r\n\r\n").fault.value().kind, Fault::Kind::upgrade);
    protocol.restart();
    EXPECT_EQ(give("HTTP/1.1 101 Go\r\n\r\n").fault.value().kind, Fault::Kind::malformed);
}

}  // namespace
}  // namespace layerbench::loadgen
