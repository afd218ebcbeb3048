// Lets a service that is written for Beast's messages answer HTTP/2 and gRPC.

#include "servers/http2.hpp"

namespace layerbench::servers {
namespace {

class ServiceCall final : public Http2Call, public Responder {
public:
    ServiceCall(Service& service, RequestLimits limits, Executor executor)
        : service_{service}, room_{limits}, executor_{std::move(executor)} {}

    void on_header(std::string_view name, std::string_view value) override {
        if (!fits(name.size() + value.size(), room_.header_bytes,
                  http::status::request_header_fields_too_large))
            return;
        Request& request = exchange_.request;
        if (name == ":method") {
            request.method_string(value);
        } else if (name == ":path") {
            request.target(value);
        } else if (name != ":scheme") {
            request.insert(name == ":authority" ? "host" : name, value);
        }
    }

    void on_body(std::string_view part) override {
        if (fits(part.size(), room_.body_bytes, http::status::payload_too_large))
            exchange_.request.body() += part;
    }

    void on_end() override {
        if (is_refused_ || service_.handle(exchange_, *this) == Reply::ready) send();
    }

    Executor executor() override { return executor_; }

    void send() override {
        Response& response = exchange_.response;
        if (exchange_.request[http::field::content_type].starts_with("application/grpc")) make_grpc(response);
        status_ = std::to_string(response.result_int());
        reply_.headers.reserve(8);
        reply_.add(":status", status_);
        for (const auto& field : response) reply_.add(field.name_string(), field.value());
        reply_.body = response.body();
        answer(reply_, exchange_.request.method() != http::verb::head);
    }

private:
    template <typename Count>
    bool fits(std::size_t bytes, Count& room, http::status refusal) {
        if (!is_refused_ && bytes > room) exchange_.response.result(refusal);
        is_refused_ = is_refused_ || bytes > room;
        if (!is_refused_) room -= static_cast<Count>(bytes);
        return !is_refused_;
    }

    /// In gRPC a failure is a status of its own under an HTTP 200: UNIMPLEMENTED for no such route, else
    /// INTERNAL.
    static void make_grpc(Response& response) {
        const http::status status = response.result();
        const bool is_unknown =
            status == http::status::not_found || status == http::status::method_not_allowed;
        response.set("grpc-status", status == http::status::ok ? "0" : is_unknown ? "12" : "13");
        response.set(http::field::content_type, "application/grpc");
        response.erase(http::field::content_length);
        response.result(http::status::ok);
        if (status != http::status::ok) response.body().clear();
    }

    Service& service_;
    RequestLimits room_;  ///< What is left of the limits.
    Executor executor_;
    Exchange exchange_{Request{}};
    bool is_refused_ = false;
    std::string status_;
    Http2Reply reply_;
};

}  // namespace

Http2Service over_http2(std::shared_ptr<Service> service, RequestLimits limits) {
    return [service = std::move(service), limits](const Executor& executor) {
        return std::make_shared<ServiceCall>(*service, limits, executor);
    };
}

}  // namespace layerbench::servers
