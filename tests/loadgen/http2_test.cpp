// HTTP/2 and gRPC, against nghttp2's own server side and with no socket.

#include "loadgen/http2.hpp"

#include <gmock/gmock.h>

#include "base/http2_fields.hpp"

namespace layerbench::loadgen {
namespace {

using Fields = std::vector<std::pair<std::string, std::string>>;

class Streams : public ::testing::Test {
protected:
    void SetUp() override { connect(); }

    void connect() {
        nghttp2_session_callbacks* callbacks = nullptr;
        ::nghttp2_session_callbacks_new(&callbacks);
        ::nghttp2_session_callbacks_set_on_header_callback(
            callbacks,
            [](nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name, std::size_t name_size,
               const std::uint8_t* value, std::size_t value_size, std::uint8_t, void* test) {
                static_cast<Streams*>(test)
                    ->asked[frame->hd.stream_id]
                    .append(text_at(name, name_size))
                    .append("=")
                    .append(text_at(value, value_size))
                    .append(" ");
                return 0;
            });
        ::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
            callbacks, [](nghttp2_session*, std::uint8_t, std::int32_t id, const std::uint8_t* bytes,
                          std::size_t size, void* test) {
                static_cast<Streams*>(test)->asked[id] += text_at(bytes, size);
                return 0;
            });
        nghttp2_session* made = nullptr;
        ::nghttp2_session_server_new(&made, callbacks, this);
        ::nghttp2_session_callbacks_del(callbacks);
        server.reset(made);
        ::nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, nullptr, 0);
        asked.clear();
    }

    /// Until neither side has more to say.
    void exchange() {
        for (bool has_moved = true; has_moved && !fault;) {
            const std::string_view output = client.output();
            ::nghttp2_session_mem_recv(server.get(), reinterpret_cast<const std::uint8_t*>(output.data()),
                                       output.size());
            has_moved = !output.empty();
            client.mark_sent(output.size());
            const std::uint8_t* bytes = nullptr;
            for (ssize_t size = 0; (size = ::nghttp2_session_mem_send(server.get(), &bytes)) > 0;
                 has_moved = true)
                take(text_at(bytes, size));
        }
    }

    void take(std::string_view input) {
        while ((!input.empty() || client.has_more()) && !fault) {
            const Received received = client.read(input);
            fault = received.fault;
            if (received.reply != nullptr) replies.emplace_back(received.call.lane, received.reply->status);
        }
    }

    void ask(unsigned lanes) {
        for (unsigned lane = 0; lane < lanes; ++lane) client.request({.lane = lane});
        exchange();
    }

    void answer(std::int32_t id, const Fields& fields = {{":status", "200"}}) {
        std::vector<nghttp2_nv> all(fields.size());
        std::ranges::transform(fields, all.begin(),
                               [](const auto& field) { return http2_field(field.first, field.second); });
        ::nghttp2_submit_response(server.get(), id, all.data(), all.size(), nullptr);
        exchange();
    }

    void reset(std::int32_t id, std::uint32_t code) {
        ::nghttp2_submit_rst_stream(server.get(), NGHTTP2_FLAG_NONE, id, code);
        exchange();
    }

    using Replies = std::vector<std::pair<unsigned, int>>;

    Workload workload{
        .scenario = Scenario::of({"GET /a HTTP/1.1\r\nHost: shop\r\nConnection: close\r\nX-A: b: c\r\n\r\n"}),
        .link = {ProtocolKind::h2},
        .streams = 3};
    std::vector<User> users{3, User{workload.scenario, 0}};
    Http2 client{workload, users};
    std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> server{nullptr, ::nghttp2_session_del};
    std::map<std::int32_t, std::string> asked;
    Replies replies;
    std::optional<Fault> fault;
};

TEST_F(Streams, RepliesComeInAnyOrderAndEachFindsItsOwnRequest) {
    ask(3);
    EXPECT_EQ(asked.at(5), ":authority=shop :method=GET :scheme=http :path=/a x-a=b: c ");
    answer(5, {{":status", "204"}});
    answer(1);
    EXPECT_EQ(replies, (Replies{{2, 204}, {0, 200}}));
    EXPECT_EQ(client.unanswered(), 1);
    EXPECT_EQ(client.oldest().lane, 1);
}

TEST_F(Streams, TheServerMaySpeakFirst) {
    exchange();
    ask(1);
    answer(1);
    EXPECT_EQ(replies, (Replies{{0, 200}}));
    EXPECT_FALSE(fault);
}

TEST_F(Streams, ABodyLargerThanTheWindowArrivesWhole) {
    const std::string body(300'000, 'x');
    workload.scenario.routes[0].request = {"POST / HTTP/1.1\r\nContent-Length: 300000\r\n\r\n" + body};
    ask(1);
    EXPECT_TRUE(asked.at(1).ends_with(" " + body));
}

TEST_F(Streams, ARefusedStreamIsSentAgainAndAResetOneIsAFault) {
    ask(2);
    reset(1, NGHTTP2_REFUSED_STREAM);
    answer(5);
    EXPECT_EQ(replies, (Replies{{0, 200}}));
    reset(3, NGHTTP2_INTERNAL_ERROR);
    EXPECT_EQ(fault.value().detail, "reset a stream with INTERNAL_ERROR");
    EXPECT_EQ(client.oldest().lane, 1);
}

TEST_F(Streams, ARefusalCountsOnceTheServerHasSaidHowManyItAllows) {
    ask(1);
    reset(1, NGHTTP2_REFUSED_STREAM);
    EXPECT_EQ(client.take_refusals(), 0);
    reset(3, NGHTTP2_REFUSED_STREAM);
    EXPECT_EQ(client.take_refusals(), 1);
    EXPECT_EQ(client.take_refusals(), 0);
}

TEST_F(Streams, AfterAGoawayTheBegunStreamsEndAndTheRestGoOnANewConnection) {
    ask(3);
    ::nghttp2_submit_goaway(server.get(), NGHTTP2_FLAG_NONE, 1, NGHTTP2_NO_ERROR, nullptr, 0);
    exchange();
    EXPECT_FALSE(client.is_over());
    answer(1);
    EXPECT_TRUE(client.is_over());
    EXPECT_EQ(client.in_flight(), 0);
    EXPECT_FALSE(client.read_end().fault);
    client.restart();
    connect();
    exchange();
    answer(1);
    answer(3);
    EXPECT_THAT(replies, ::testing::UnorderedElementsAreArray(Replies{{0, 200}, {1, 200}, {2, 200}}));
    EXPECT_FALSE(fault);
}

TEST_F(Streams, AGrpcStatusStandsInPlaceOfTheHttpStatusAndMustBeThere) {
    workload.link.protocol = ProtocolKind::grpc;
    ask(2);
    answer(1, {{":status", "200"}, {"grpc-status", "14"}});
    EXPECT_EQ(replies, (Replies{{0, 14}}));
    EXPECT_EQ(check_reply({.status = 14}, {}).value().detail,
              "answered with grpc-status 14 (UNAVAILABLE), not 0");
    answer(3);
    EXPECT_EQ(fault.value().detail, "sent a reply with no grpc-status");
}

TEST_F(Streams, AReplyShorterThanItsLengthIsAFault) {
    ask(1);
    answer(1, {{":status", "200"}, {"content-length", "5"}});
    EXPECT_EQ(fault.value().kind, Fault::Kind::malformed);
    EXPECT_TRUE(replies.empty());
}

TEST_F(Streams, AnAnswerInHttp1IsAFaultAtOnce) {
    client.request({});
    take("HTTP/1.1 400 Bad Request\r\n\r\n");
    EXPECT_EQ(fault.value().kind, Fault::Kind::malformed);
}

}  // namespace
}  // namespace layerbench::loadgen
