// A server on gRPC's own library, listening on $PORT. Its messages are bytes, so it needs no generated code.
// /demo.Greeter/Hello sends its message back, and /demo.Greeter/Flaky fails every hundredth call.

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <cstdlib>

namespace {

class Call final : public grpc::ServerGenericBidiReactor {
public:
    explicit Call(std::string method) : method_{std::move(method)} { StartRead(&message_); }

    void OnReadDone(bool ok) override {
        if (!ok) return Finish(grpc::Status::CANCELLED);
        static std::atomic<unsigned> flaky_calls{0};
        if (method_ == "/demo.Greeter/Flaky" && ++flaky_calls % 100 == 0)
            return Finish({grpc::StatusCode::RESOURCE_EXHAUSTED, "out of greetings"});
        if (!method_.starts_with("/demo.Greeter/"))
            return Finish({grpc::StatusCode::UNIMPLEMENTED, "no such method"});
        StartWriteAndFinish(&message_, {}, grpc::Status::OK);
    }

    void OnDone() override { delete this; }

private:
    std::string method_;
    grpc::ByteBuffer message_;
};

class Greeter final : public grpc::CallbackGenericService {
    grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
        return new Call{context->method()};
    }
};

}  // namespace

int main() {
    const char* port = std::getenv("PORT");
    if (port == nullptr) return 2;
    Greeter greeter;
    grpc::ServerBuilder builder;
    builder.AddListeningPort(std::string{"127.0.0.1:"} + port, grpc::InsecureServerCredentials());
    builder.RegisterCallbackGenericService(&greeter);
    builder.BuildAndStart()->Wait();
}
