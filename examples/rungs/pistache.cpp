// Pistache with nothing on top, as a rung. It answers every request on $PORT with the file that it is given.
//   g++ -std=c++17 -O2 -g pistache.cpp -o bare-pistache -pthread -lpistache

#include <pistache/endpoint.h>

#include <csignal>
#include <fstream>
#include <iostream>

struct Reply : Pistache::Http::Handler {
    HTTP_PROTOTYPE(Reply)

    void onRequest(const Pistache::Http::Request& /*request*/,
                   Pistache::Http::ResponseWriter response) override {
        response.send(Pistache::Http::Code::Ok, body);
    }

    std::string body = "Hello, World!";
};

int main(int argc, char** argv) try {
    std::signal(SIGPIPE, SIG_IGN);
    const auto reply = std::make_shared<Reply>();
    if (std::ifstream file{argc > 1 ? argv[1] : ""}) reply->body.assign(std::istreambuf_iterator{file}, {});
    const char* port = std::getenv("PORT");
    Pistache::Http::Endpoint endpoint{
        Pistache::Address{"127.0.0.1", Pistache::Port{port == nullptr ? "8080" : port}}};
    endpoint.init(Pistache::Http::Endpoint::options().threads(1).backlog(2048).flags(
        Pistache::Tcp::Options::ReuseAddr | Pistache::Tcp::Options::NoDelay));
    endpoint.setHandler(reply);
    endpoint.serve();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
