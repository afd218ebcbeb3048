// A server with a thread per connection and a fault or an oddity for each argument. Faults named
// `...-after=N` begin at the process's Nth request, and `...-every=N` strike each Nth.

#include <sys/resource.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <semaphore>
#include <thread>
#include <utility>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

using std::chrono::milliseconds;

class Faulty {
public:
    explicit Faulty(Arguments arguments) : arguments_{std::move(arguments)} {}

    [[noreturn]] void run() {
        prepare();
        const int listener = listen_on_loopback(arguments_);
        listening_since_ = std::chrono::steady_clock::now();
        for (long i = 0; i < arguments_["workers"]; ++i) {
            if (::fork() == 0) accept_forever(listener);
        }
        while (arguments_["workers"] != 0) ::pause();
        accept_forever(listener);
    }

private:
    void prepare() const {
        if (arguments_["ignore-term"] != 0) std::signal(SIGTERM, SIG_IGN);
        if (arguments_["fork-each"] != 0) std::signal(SIGCHLD, SIG_IGN);
        if (const auto limit = static_cast<rlim_t>(arguments_["descriptors"]); limit > 0) {
            const rlimit descriptors{limit, limit};
            ::setrlimit(RLIMIT_NOFILE, &descriptors);
        }
        if (arguments_["until-input-ends"] != 0) {
            std::thread{[] {
                while (std::getchar() != EOF) {
                }
                std::_Exit(0);
            }}.detach();
        }
        if (const std::string file = arguments_.text("launches"); !file.empty()) {
            std::ofstream{file, std::ios::app} << 'x';
            if (std::filesystem::file_size(file) ==
                static_cast<std::uintmax_t>(arguments_["crash-on-launch"]))
                crash();
        }
        std::this_thread::sleep_for(milliseconds{arguments_["start-ms"]});
    }

    [[noreturn]] static void crash() {
        std::fputs("the specimen is crashing\n", stderr);
        std::abort();
    }

    [[noreturn]] void accept_forever(int listener) {
        std::counting_semaphore<> pool{arguments_["pool"] > 0 ? arguments_["pool"] : 100'000};
        while (true) {
            pool.acquire();
            const int socket = ::accept(listener, nullptr, nullptr);
            while (socket < 0 && errno == EMFILE) ::pause();
            const timeval idle_limit{arguments_["idle-s"], 0};
            ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &idle_limit, sizeof idle_limit);
            if (arguments_["two-writes"] == 0) set_option(socket, IPPROTO_TCP, TCP_NODELAY);
            if (arguments_["fork-each"] != 0) {
                if (::fork() == 0) {
                    serve(socket);
                    std::_Exit(0);
                }
                ::close(socket);
                continue;
            }
            std::thread{[this, socket, &pool] {
                serve(socket);
                ::close(socket);
                pool.release();
            }}.detach();
        }
    }

    static std::optional<std::string> next_request(int socket, std::string& input) {
        while (true) {
            if (const std::size_t end = input.find("\r\n\r\n"); end != std::string::npos) {
                const std::size_t field = input.find("Content-Length: ");
                const std::size_t length =
                    end + 4 + (field < end ? std::stoul(input.substr(field + 16, 12)) : 0);
                if (input.size() >= length) {
                    std::string request = input.substr(0, length);
                    input.erase(0, length);
                    return request;
                }
            }
            std::array<char, 16'384> buffer;
            const ssize_t received = ::recv(socket, buffer.data(), buffer.size(), 0);
            if (received <= 0) return std::nullopt;
            input.append(buffer.data(), received);
        }
    }

    void serve(int socket) {
        if (char first = 0; arguments_["tls"] != 0) {
            const std::string_view handshake_failure{"\x15\x03\x03\x00\x02\x02\x28", 7};
            if (::recv(socket, &first, 1, 0) == 1 && first == '\x16') send_all(socket, handshake_failure);
            return;
        }
        if (std::array<char, 4096> upgrade{}; arguments_["only-pings"] != 0) {
            ::recv(socket, upgrade.data(), upgrade.size(), 0);
            send_all(socket, "HTTP/1.1 101 OK\r\nSec-WebSocket-Accept: HT2xRk1gHIFxyJuyHhfibiSsuCk=\r\n\r\n");
            for (; ::recv(socket, upgrade.data(), upgrade.size(), 0) > 0; ::usleep(10'000))
                send_all(socket, {"\x89\0", 2});
            return;
        }
        std::string input;
        for (long on_connection = 1;; ++on_connection) {
            const auto request = next_request(socket, input);
            if (!request && on_connection == 1 && arguments_["crash-if-silent"] != 0) crash();
            if (!request || !answer(socket, *request, on_connection)) return;
        }
    }

    /// Returns whether to keep the connection.
    bool answer(int socket, const std::string& request, long on_connection) {
        const long number = ++requests_;
        const auto after = [&](const char* name) {
            return arguments_[name] > 0 && number >= arguments_[name];
        };
        const auto every = [&](const char* name, long count) {
            return arguments_[name] > 0 && count % arguments_[name] == 0;
        };
        record(request);
        if (after("crash-after")) crash();
        if (after("hang-after")) return true;
        if (after("garbage-after")) return send_all(socket, "SSH-2.0-specimen\r\n"), false;
        if (every("swallow-every", on_connection)) return false;
        if (every("slow-every", number)) std::this_thread::sleep_for(milliseconds{arguments_["slow-ms"]});
        spin_for(std::chrono::microseconds{arguments_["work-us"]});

        long status = arguments_["status"] > 0 ? arguments_["status"] : 200;
        if (after("errors-after") && number % 2 == 0) status = 500;
        if (std::chrono::steady_clock::now() < listening_since_ + milliseconds{arguments_["unready-ms"]})
            status = 503;
        if (breaker_is_open()) status = 503;
        std::string body = arguments_["bytes"] > 0 ? std::string(arguments_["bytes"], 'x')
                                                   : arguments_.text("body", "hello");
        if (after("change-after")) body = arguments_.text("changed", "HELLO");
        if (arguments_["ids"] != 0)
            body += " id " + std::to_string(number) + " of " + std::to_string(::getpid());
        if (arguments_["mirror"] != 0) body = request;

        const bool announces_close = every("close-every", on_connection);
        std::string head = arguments_["interim"] != 0 ? "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" : "";
        head += "HTTP/1.1 " + std::to_string(status) + " Whatever\r\n";
        if (status / 100 == 3) head += "Location: /elsewhere\r\n";
        if (arguments_["ids"] != 0) head += "Date: " + std::to_string(std::time(nullptr)) + "\r\n";
        if (arguments_["etag-until"] > number) head += "ETag: 1\r\n";
        if (announces_close) head += "Connection: close\r\n";
        if (arguments_["chunked"] != 0) {
            head += "Transfer-Encoding: chunked\r\n";
            std::array<char, 32> size{};
            std::snprintf(size.data(), size.size(), "%zx\r\n", body.size() - 1);
            body = "1\r\n" + body.substr(0, 1) + "\r\n" + size.data() + body.substr(1) + "\r\n0\r\n\r\n";
        } else if (arguments_["until-close"] == 0) {
            head += "Content-Length: " + std::to_string(body.size()) + "\r\n";
        }
        head += "\r\n";
        if (request.starts_with("HEAD ") || status == 304) body.clear();
        if (after("cut-after")) return send_all(socket, head), false;
        if (after("double-after")) body += head + body;
        if (arguments_["two-writes"] != 0) send_all(socket, std::exchange(head, ""));
        send_all(socket, head + body);
        return !announces_close && !every("drop-every", on_connection) && arguments_["until-close"] == 0;
    }

    /// It opens once, for `breaker-ms`, when the process has served `breaker-at` requests.
    bool breaker_is_open() {
        if (arguments_["breaker-at"] == 0 || requests_ < arguments_["breaker-at"]) return false;
        static const auto opened = std::chrono::steady_clock::now();
        return std::chrono::steady_clock::now() < opened + milliseconds{arguments_["breaker-ms"]};
    }

    void record(const std::string& request) {
        if (arguments_["log"] != 0) std::fwrite(request.data(), 1, request.size(), stderr);
        if (const std::string file = arguments_.text("record"); !file.empty()) {
            const std::scoped_lock lock{record_mutex_};
            std::ofstream{file, std::ios::app | std::ios::binary} << request;
        }
    }

    Arguments arguments_;
    std::chrono::steady_clock::time_point listening_since_;
    std::atomic<long> requests_{0};
    std::mutex record_mutex_;
};

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    specimen::Faulty{{argc, argv}}.run();
}
