#include "servers/http2.hpp"
#include "servers/writing.hpp"

#include "base/http2_fields.hpp"

namespace layerbench::servers {

/// One connection's side of HTTP/2, as bytes.
class Http2Session {
public:
    Http2Session(const Http2Service& service, Executor executor)
        : service_{service}, executor_{std::move(executor)} {
        nghttp2_option* options = nullptr;
        if (::nghttp2_option_new(&options) != 0) throw std::bad_alloc{};
        ::nghttp2_option_set_no_closed_streams(options, 1);
        const int failure = ::nghttp2_session_server_new2(&session_, callbacks(), this, options);
        ::nghttp2_option_del(options);
        if (failure != 0) throw std::bad_alloc{};
        const std::array<nghttp2_settings_entry, 2> settings{
            {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams},
             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window_bytes}}};
        ::nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
        ::nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, window_bytes);
    }

    Http2Session(Http2Session&&) = delete;

    virtual ~Http2Session() {
        for (const auto& call : open_) call->session_ = nullptr;
        ::nghttp2_session_del(session_);
    }

    void submit(Http2Call& call) {
        const nghttp2_data_provider body{{.ptr = &call}, reply_body};
        const bool has_data = !call.unsent_.empty() || !call.reply_->trailers.empty();
        ::nghttp2_submit_response(session_, call.id_, call.reply_->headers.data(),
                                  call.reply_->headers.size(), has_data ? &body : nullptr);
        if (!is_receiving_) flush();
    }

protected:
    /// Returns false if the connection must end at once.
    bool receive(const char* bytes, std::size_t size) {
        is_receiving_ = true;
        const ssize_t result =
            ::nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(bytes), size);
        is_receiving_ = false;
        return result >= 0;
    }

    /// Appends what there is to send, up to about a write's worth.
    void gather(std::string& output) {
        constexpr std::size_t enough = std::size_t{256} * 1024;
        const std::uint8_t* bytes = nullptr;
        for (ssize_t size = 0;
             output.size() < enough && (size = ::nghttp2_session_mem_send(session_, &bytes)) > 0;)
            output += text_at(bytes, size);
    }

    /// The streams that have begun are still answered.
    void go_away() {
        if (std::exchange(is_going_away_, true)) return;
        ::nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE,
                                ::nghttp2_session_get_last_proc_stream_id(session_), NGHTTP2_NO_ERROR,
                                nullptr, 0);
    }

    [[nodiscard]] bool wants_input() const { return ::nghttp2_session_want_read(session_) != 0; }
    [[nodiscard]] bool has_open_calls() const { return !open_.empty(); }

    virtual void flush() = 0;

private:
    static constexpr std::uint32_t most_streams = 1024;
    static constexpr std::int32_t window_bytes = 1 << 20;

    static Http2Call* call_of(nghttp2_session* session, std::int32_t id) {
        return static_cast<Http2Call*>(::nghttp2_session_get_stream_user_data(session, id));
    }

    static int begin(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
        if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
        auto& self = *static_cast<Http2Session*>(data);
        Http2Call& call = *self.open_.emplace_back(self.service_(self.executor_));
        call.session_ = &self;
        call.id_ = frame->hd.stream_id;
        call.place_ = self.open_.size() - 1;
        return ::nghttp2_session_set_stream_user_data(session, call.id_, &call);
    }

    static int header(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
                      std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t,
                      void*) {
        if (Http2Call* call = call_of(session, frame->hd.stream_id))
            call->on_header(text_at(name, name_size), text_at(value, value_size));
        return 0;
    }

    static int body(nghttp2_session* session, std::uint8_t, std::int32_t id, const std::uint8_t* bytes,
                    std::size_t size, void*) {
        if (Http2Call* call = call_of(session, id)) call->on_body(text_at(bytes, size));
        return 0;
    }

    static int frame_received(nghttp2_session* session, const nghttp2_frame* frame, void*) {
        const bool is_of_request = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
        if (!is_of_request || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) return 0;
        if (Http2Call* call = call_of(session, frame->hd.stream_id)) call->on_end();
        return 0;
    }

    static int closed(nghttp2_session* session, std::int32_t id, std::uint32_t, void* data) {
        Http2Call* call = call_of(session, id);
        if (call == nullptr) return 0;
        auto& open = static_cast<Http2Session*>(data)->open_;
        call->session_ = nullptr;
        open.back()->place_ = call->place_;
        std::swap(open[call->place_], open.back());
        open.pop_back();
        return 0;
    }

    static ssize_t reply_body(nghttp2_session* session, std::int32_t id, std::uint8_t* into, std::size_t room,
                              std::uint32_t* flags, nghttp2_data_source* source, void*) {
        Http2Call& call = *static_cast<Http2Call*>(source->ptr);
        const std::size_t size = call.unsent_.copy(reinterpret_cast<char*>(into), room);
        call.unsent_.remove_prefix(size);
        if (call.unsent_.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (const auto& trailers = call.reply_->trailers; call.unsent_.empty() && !trailers.empty()) {
            *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
            ::nghttp2_submit_trailer(session, id, trailers.data(), trailers.size());
        }
        return static_cast<ssize_t>(size);
    }

    static const nghttp2_session_callbacks* callbacks() {
        static const nghttp2_session_callbacks* const all = [] {
            nghttp2_session_callbacks* made = nullptr;
            if (::nghttp2_session_callbacks_new(&made) != 0) throw std::bad_alloc{};
            ::nghttp2_session_callbacks_set_on_begin_headers_callback(made, begin);
            ::nghttp2_session_callbacks_set_on_header_callback(made, header);
            ::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, body);
            ::nghttp2_session_callbacks_set_on_frame_recv_callback(made, frame_received);
            ::nghttp2_session_callbacks_set_on_stream_close_callback(made, closed);
            return made;
        }();
        return all;
    }

    const Http2Service& service_;
    Executor executor_;
    nghttp2_session* session_ = nullptr;
    std::vector<std::shared_ptr<Http2Call>> open_;
    bool is_receiving_ = false;
    bool is_going_away_ = false;
};

namespace {

// A read is always pending, and at most one write.
template <typename Stream>
class Http2Connection final : public Http2Session,
                              public std::enable_shared_from_this<Http2Connection<Stream>> {
public:
    Http2Connection(Stream socket, const Http2Service& service, Roster& roster)
        : Http2Session{service, socket.get_executor()},
          socket_{std::move(socket)},
          entry_{roster, socket_.lowest_layer().native_handle(), Roster::Rest::is_told} {}

    void read() {
        entry_.restart_deadline();
        socket_.async_read_some(boost::asio::buffer(input_),
                                [this, self = this->shared_from_this()](ErrorCode error, std::size_t bytes) {
                                    if (error || !receive(input_.data(), bytes)) return;
                                    flush();
                                    if (wants_input()) read();
                                });
    }

private:
    void flush() override {
        if (!output_.empty()) return;
        if (entry_.draining()) go_away();
        gather(output_);
        entry_.set_busy(has_open_calls() || !output_.empty());
        if (output_.empty()) return;
        write_whole(socket_, output_, [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
            if (error) return;
            output_.clear();
            flush();
        });
    }

    Stream socket_;
    Roster::Entry entry_;
    std::vector<char> input_ = std::vector<char>(16'384);
    std::string output_;  ///< Being written.
};

}  // namespace

void Http2Reply::add(std::string_view name, std::string_view value) {
    if (is_connection_header(name)) return;
    const bool is_trailer = name.starts_with("grpc-status") || name == "grpc-message";
    (is_trailer ? trailers : headers).push_back(http2_field(name, value));
}

void Http2Call::answer(const Http2Reply& reply, bool with_body) {
    reply_ = &reply;
    unsent_ = with_body ? reply.body : "";
    if (session_ != nullptr) session_->submit(*this);
}

AcceptHandler serve_http2(Http2Service service, const Doorway& doorway) {
    const auto shared = std::make_shared<const Http2Service>(std::move(service));
    return accepting(doorway, [shared, &doorway]<typename Stream>(Stream socket) {
        std::make_shared<Http2Connection<Stream>>(std::move(socket), *shared, doorway.roster)->read();
    });
}

}  // namespace layerbench::servers
