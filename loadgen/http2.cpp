#include "loadgen/http2.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/http2_fields.hpp"
#include "loadgen/request_parts.hpp"

namespace layerbench::loadgen {
namespace {

/// So wide that a reply never waits for the generator.
constexpr std::int32_t window_bytes = (1 << 30) - 1;

std::optional<int> small_number(std::string_view text) {
    std::uint16_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional<int>{value}
                                                                    : std::nullopt;
}

Fault not_http2(std::string_view reason) {
    return {Fault::Kind::malformed, fmt::format("sent something that is not valid HTTP/2 ({})", reason)};
}

}  // namespace

struct Http2::Callbacks {
    static Http2& owner(void* data) { return *static_cast<Http2*>(data); }

    static int header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                      std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t,
                      void* data) {
        if (Stream* stream = owner(data).open_stream(frame->hd.stream_id))
            owner(data).on_header(*stream, text_at(name, name_size), text_at(value, value_size));
        return 0;
    }

    static int body(nghttp2_session*, std::uint8_t, std::int32_t id, const std::uint8_t* bytes,
                    std::size_t size, void* data) {
        if (Stream* stream = owner(data).open_stream(id)) owner(data).on_body(*stream, text_at(bytes, size));
        return 0;
    }

    static int frame_received(nghttp2_session*, const nghttp2_frame* frame, void* data) {
        owner(data).on_frame(*frame);
        return 0;
    }

    /// nghttp2 answers a breach of the protocol with a GOAWAY of its own.
    static int frame_sent(nghttp2_session*, const nghttp2_frame* frame, void* data) {
        if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
            owner(data).fail(not_http2(::nghttp2_http2_strerror(frame->goaway.error_code)));
        return 0;
    }

    /// One that is still open here was neither finished nor reset by the server.
    static int closed(nghttp2_session*, std::int32_t id, std::uint32_t code, void* data) {
        Stream* stream = owner(data).open_stream(id);
        if (stream == nullptr) return 0;
        code == NGHTTP2_REFUSED_STREAM
            ? owner(data).put_back(*stream)
            : owner(data).fail(not_http2("a bad header, or a body of the wrong length"), stream);
        return 0;
    }

    static ssize_t request_body(nghttp2_session*, std::int32_t id, std::uint8_t* into, std::size_t room,
                                std::uint32_t* flags, nghttp2_data_source*, void* data) {
        Stream* stream = owner(data).open_stream(id);
        if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;  // It was answered early.
        const std::size_t size = stream->unsent.copy(reinterpret_cast<char*>(into), room);
        stream->unsent.remove_prefix(size);
        if (stream->unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
        return static_cast<ssize_t>(size);
    }

    static const nghttp2_session_callbacks* all() {
        static const nghttp2_session_callbacks* const callbacks = [] {
            nghttp2_session_callbacks* made = nullptr;
            if (::nghttp2_session_callbacks_new(&made) != 0) throw std::bad_alloc{};
            ::nghttp2_session_callbacks_set_on_header_callback(made, header);
            ::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, body);
            ::nghttp2_session_callbacks_set_on_frame_recv_callback(made, frame_received);
            ::nghttp2_session_callbacks_set_on_frame_send_callback(made, frame_sent);
            ::nghttp2_session_callbacks_set_on_stream_close_callback(made, closed);
            return made;
        }();
        return callbacks;
    }
};

Http2::Http2(const Workload& workload, std::span<const User> users)
    : workload_{workload}, users_{users}, streams_(users.size()) {}

void Http2::request(const Call& call) {
    Stream& stream = streams_[call.lane];
    stream.call = call;
    ++unanswered_;
    put_back(stream);
    submit_waiting();
}

unsigned Http2::in_flight() const {
    return static_cast<unsigned>(std::ranges::count(streams_, Stream::State::open, &Stream::state));
}

const Call& Http2::oldest() const {
    if (blamed_ != nullptr) return blamed_->call;
    return std::ranges::min_element(streams_, {},
                                    [](const Stream& stream) {
                                        return stream.state == Stream::State::idle ? Clock::time_point::max()
                                                                                   : stream.call.due;
                                    })
        ->call;
}

void Http2::start_session() {
    nghttp2_session* session = nullptr;
    if (::nghttp2_session_client_new(&session, Callbacks::all(), this) != 0) throw std::bad_alloc{};
    session_.reset(session);
    const std::array<nghttp2_settings_entry, 2> settings{
        {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
         {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, workload_.window_bytes.value_or(window_bytes)}}};
    ::nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    ::nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, window_bytes);
}

void Http2::put_back(Stream& stream) {
    stream.state = Stream::State::waiting;
    waiting_.push_back(&stream);
}

void Http2::submit_waiting() {
    if (waiting_.empty()) return;
    if (!session_) start_session();
    while (!waiting_.empty() && !going_away_) {
        going_away_ = ::nghttp2_session_check_request_allowed(session_.get()) == 0;  // Ids run out, too.
        if (going_away_) return;
        submit(*waiting_.back());
        waiting_.pop_back();
    }
}

void Http2::prepare(Stream& stream) {
    if (stream.fixed_route == stream.call.route) return;
    const bool is_fixed = workload_.scenario.routes[stream.call.route].request.slots.empty();
    stream.fixed_route = is_fixed ? std::optional{stream.call.route} : std::nullopt;
    stream.request.clear();
    users_[stream.call.lane].write(stream.call, stream.request);
    const RequestParts parts{stream.request};
    stream.body = parts.body;
    stream.fields = {http2_field(":authority", "localhost"), http2_field(":method", parts.method),
                     http2_field(":scheme", workload_.link.tls ? "https" : "http"),
                     http2_field(":path", parts.path)};
    const bool is_grpc = workload_.link.protocol == ProtocolKind::grpc;
    parts.for_each_header([&](std::string_view name, std::string_view value) {
        if (equal_ignoring_case(name, "host")) {
            stream.fields.front() = http2_field(":authority", value);
        } else if (!is_connection_header(name) && !(is_grpc && equal_ignoring_case(name, "content-length"))) {
            stream.fields.push_back(http2_field(name, value));
        }
    });
}

void Http2::submit(Stream& stream) {
    prepare(stream);
    stream.unsent = stream.body;
    stream.keeps = parts_to_keep(workload_, stream.call);
    stream.reply.status = 0;
    stream.reply.keep_alive = true;
    stream.reply.body_bytes = stream.reply.events = 0;
    stream.reply.body.clear();
    const nghttp2_data_provider body{.read_callback = Callbacks::request_body};
    stream.id = ::nghttp2_submit_request(session_.get(), nullptr, stream.fields.data(), stream.fields.size(),
                                         stream.body.empty() ? nullptr : &body, &stream);
    if (stream.id < 0)
        throw std::runtime_error{fmt::format("nghttp2 took no request: {}", ::nghttp2_strerror(stream.id))};
    stream.state = Stream::State::open;
    stream.was_early = !knows_limit_;
}

void Http2::gather() {
    if (!session_ || ::nghttp2_session_want_write(session_.get()) == 0) return;
    output_.erase(0, std::exchange(sent_, 0));
    const std::uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = ::nghttp2_session_mem_send(session_.get(), &bytes)) > 0;)
        output_ += text_at(bytes, size);
}

std::string_view Http2::output() {
    gather();
    return std::string_view{output_}.substr(sent_);
}

Received Http2::read(std::string_view& input) {
    if (!input.empty() && !has_more()) {
        if (!session_) start_session();  // A server may send its settings before it is asked anything.
        finished_.clear();
        handed_out_ = 0;
        const ssize_t result = ::nghttp2_session_mem_recv(
            session_.get(), reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
        input = {};
        if (result < 0) fail(not_http2(::nghttp2_strerror(static_cast<int>(result))));
        gather();
        if (!fault_) submit_waiting();
    }
    const std::size_t progress = std::exchange(progress_, 0);
    if (handed_out_ == finished_.size())
        return {.fault = std::exchange(fault_, std::nullopt), .progress = progress};
    Stream& stream = *finished_[handed_out_++];
    stream.state = Stream::State::idle;
    --unanswered_;
    return {.reply = &stream.reply, .raw = stream.raw, .call = stream.call, .progress = progress};
}

Http2::Stream* Http2::open_stream(std::int32_t id) {
    auto* stream = static_cast<Stream*>(::nghttp2_session_get_stream_user_data(session_.get(), id));
    return stream != nullptr && stream->id == id && stream->state == Stream::State::open ? stream : nullptr;
}

void Http2::on_header(Stream& stream, std::string_view name, std::string_view value) {
    Reply& reply = stream.reply;
    if (name == ":status") {  // A final reply starts afresh after a 1xx.
        reply.status = small_number(value).value_or(0);
        reply.framing = Framing::until_close;
        reply.headers.clear();
        reply.coding.clear();
        reply.is_grpc = workload_.link.protocol == ProtocolKind::grpc;
        stream.grpc_status.reset();
        stream.scanner = {};
        if (workload_.record != nullptr) stream.raw = fmt::format("HTTP/1.1 {} \r\n", value);
        return;
    }
    if (name == "content-length") {
        reply.framing = Framing::content_length;
    } else if (name == "grpc-status") {
        stream.grpc_status = small_number(value);
    } else if (stream.keeps.keep_body && name == (reply.is_grpc ? "grpc-encoding" : "content-encoding")) {
        reply.coding.append(reply.coding.empty() ? "" : ", ").append(value);
    } else if (stream.keeps.count_events && name == "content-type") {
        stream.scanner = EventScanner{value};
    }
    if (stream.keeps.keep_headers || (stream.keeps.keep_cookies && name == "set-cookie"))
        reply.headers.push_back({std::string{name}, std::string{value}});
    if (workload_.record != nullptr) stream.raw += fmt::format("{}: {}\r\n", name, value);
}

void Http2::on_body(Stream& stream, std::string_view part) {
    Reply& reply = stream.reply;
    if (stream.keeps.count_events && reply.framing == Framing::until_close)
        part = stream.scanner.scan(part, reply.events, stream.keeps.most_events);
    reply.body_bytes += part.size();
    progress_ += part.size();
    if (stream.keeps.keep_body) reply.body += part;
    if (stream.keeps.most_events > 0 && reply.events == stream.keeps.most_events) {
        reply.keep_alive = false;
        finish(stream);
    } else if (auto fault = check_unfinished(workload_, stream.call, reply)) {
        fail(std::move(*fault), &stream);
    }
}

void Http2::on_frame(const nghttp2_frame& frame) {
    const std::uint8_t type = frame.hd.type;
    knows_limit_ = knows_limit_ || type == NGHTTP2_SETTINGS;
    if (type == NGHTTP2_GOAWAY) return on_goaway(frame.goaway);
    if (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA && type != NGHTTP2_RST_STREAM) return;
    Stream* stream = open_stream(frame.hd.stream_id);
    if (stream == nullptr) return;
    if (type == NGHTTP2_RST_STREAM) {
        if (frame.rst_stream.error_code == NGHTTP2_REFUSED_STREAM) {
            refusals_ += stream->was_early || going_away_ ? 0 : 1;
            return put_back(*stream);
        }
        return fail({Fault::Kind::reset, fmt::format("reset a stream with {}",
                                                     ::nghttp2_http2_strerror(frame.rst_stream.error_code))},
                    stream);
    }
    if (type == NGHTTP2_HEADERS && stream->reply.status >= 200) progress_ += stream->raw.size() + 2;
    if ((frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) finish(*stream);
}

void Http2::on_goaway(const nghttp2_goaway& frame) {
    going_away_ = true;
    if (frame.error_code != NGHTTP2_NO_ERROR)
        fail({Fault::Kind::reset,
              fmt::format("ended a connection with {}", ::nghttp2_http2_strerror(frame.error_code))});
    for (Stream& stream : streams_) {
        if (stream.state == Stream::State::open && stream.id > frame.last_stream_id) put_back(stream);
    }
}

void Http2::finish(Stream& stream) {
    Reply& reply = stream.reply;
    const bool is_grpc = reply.is_grpc;
    if (is_grpc && reply.status == 200 && !stream.grpc_status)
        return fail({Fault::Kind::malformed, "sent a reply with no grpc-status"}, &stream);
    if (is_grpc && stream.grpc_status == 0 && reply.body_bytes < 5)
        return fail({Fault::Kind::malformed, "sent grpc-status 0 with no message"}, &stream);
    const bool has_no_length = reply.framing == Framing::until_close;
    if (workload_.record != nullptr) {
        if (has_no_length && reply.body.empty() && reply.status != 204 && reply.status != 304)
            stream.raw += "content-length: 0\r\n";
        stream.raw.append("\r\n").append(reply.body);
    }
    // Neither of these is a stream.
    if (has_no_length && (is_grpc || reply.body_bytes == 0)) reply.framing = Framing::content_length;
    if (stream.grpc_status > 0) reply.status = std::min(*stream.grpc_status, 99);
    stream.state = Stream::State::finished;
    finished_.push_back(&stream);
    has_replied_ = true;
}

void Http2::fail(Fault fault, const Stream* about) {
    if (fault_) return;
    fault_ = std::move(fault);
    blamed_ = about;
}

void Http2::say_goodbye() {
    if (session_) ::nghttp2_session_terminate_session(session_.get(), NGHTTP2_NO_ERROR);
}

std::optional<unsigned> Http2::stream_limit() const {
    const std::uint32_t limit =
        ::nghttp2_session_get_remote_settings(session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return limit < INT32_MAX ? std::optional{limit} : std::nullopt;
}

Received Http2::read_end() {
    const auto has_begun = [](const Stream& stream) {
        return stream.state == Stream::State::open && stream.reply.status != 0;
    };
    return end_of_connection(std::ranges::any_of(streams_, has_begun), has_replied_);
}

void Http2::restart() {
    session_.reset();
    output_.clear();
    sent_ = 0;
    going_away_ = has_replied_ = knows_limit_ = false;
    for (Stream& stream : streams_) {
        if (stream.state == Stream::State::open) put_back(stream);
    }
    submit_waiting();
}

}  // namespace layerbench::loadgen
