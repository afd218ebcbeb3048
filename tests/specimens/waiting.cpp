// A server with a thread for each connection, whose requests wait where an argument says:
//   lock-us=N     for a mutex, which another thread holds for that long and then leaves free for a moment
//   sleep-us=N    in a sleep
//   ask=PORT      for the reply of the server there
//   timed=FILE    appends the microseconds that each request waited

#include <array>
#include <mutex>
#include <thread>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

using std::chrono::microseconds;

std::mutex catalogue_mutex;

void rebuild_catalogue_forever(microseconds time) {
    while (true) {
        {
            const std::scoped_lock lock{catalogue_mutex};
            std::this_thread::sleep_for(time);
        }
        std::this_thread::sleep_for(microseconds{1});
    }
}

void read_catalogue() {
    const std::scoped_lock lock{catalogue_mutex};
}

void back_off(microseconds time) {
    std::this_thread::sleep_for(time);
}

void ask_pricing(int socket) {
    std::array<char, 1024> answer{};
    send_all(socket, "GET / HTTP/1.1\r\n\r\n");
    if (::recv(socket, answer.data(), answer.size(), 0) <= 0) std::abort();
}

void serve(int socket, const Arguments& arguments, std::FILE* log) {
    const microseconds sleep{arguments["sleep-us"]};
    const int pricing = arguments["ask"] > 0 ? connect_on_loopback(arguments["ask"]) : -1;
    for (std::array<char, 1024> input{}; ::recv(socket, input.data(), input.size(), 0) > 0;) {
        const auto began = std::chrono::steady_clock::now();
        read_catalogue();
        if (sleep.count() > 0) back_off(sleep);
        if (pricing >= 0) ask_pricing(pricing);
        if (log != nullptr)
            std::fprintf(log, "%ld\n", (std::chrono::steady_clock::now() - began) / microseconds{1});
        send_all(socket, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
    }
    if (pricing >= 0) ::close(pricing);
    ::close(socket);
}

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    std::FILE* log =
        arguments.text("timed").empty() ? nullptr : std::fopen(arguments.text("timed").c_str(), "a");
    if (log != nullptr) ::setlinebuf(log);
    if (arguments["lock-us"] > 0)
        std::thread{specimen::rebuild_catalogue_forever, std::chrono::microseconds{arguments["lock-us"]}}
            .detach();
    for (const int listener = specimen::listen_on_loopback(arguments);;)
        std::thread{specimen::serve, ::accept(listener, nullptr, nullptr), std::cref(arguments), log}
            .detach();
}
