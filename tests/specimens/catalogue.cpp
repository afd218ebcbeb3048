// A catalogue with a thread for each connection, and ways to look cheaper than it is. GET /items/ID gives an
// item as JSON, and POST /items/ID sells one. With needs=TEXT, it refuses a request that lacks that text.

#include <zlib.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <random>
#include <thread>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

using std::chrono::microseconds;

std::string gzipped(std::string text, int level) {
    z_stream stream{};
    deflateInit2(&stream, level, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    std::string packed(::deflateBound(&stream, text.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(text.data());
    stream.avail_in = static_cast<uInt>(text.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    ::deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    ::deflateEnd(&stream);
    return packed;
}

class Catalogue {
public:
    explicit Catalogue(Arguments arguments) : arguments_{std::move(arguments)} {
        // As a migration at start-up would, in a database that others use too.
        if (arguments_["index"] != 0) std::ofstream{schema_} << "indexed";
        if (arguments_["no-index"] != 0) std::filesystem::remove(schema_);
        if (const std::string log = arguments_.text("log"); !log.empty()) {
            if (std::filesystem::exists(log)) price_ = 0;
            std::ofstream{log} << "visited";
        }
    }

    void serve(int socket) {
        set_option(socket, IPPROTO_TCP, TCP_NODELAY);
        std::array<char, 4096> buffer{};
        long on_connection = 0;
        for (ssize_t size = 0; (size = ::recv(socket, buffer.data(), buffer.size() - 1, 0)) > 0;)
            send_all(socket, answer({buffer.data(), static_cast<std::size_t>(size)}, ++on_connection));
        ::close(socket);
    }

    void catch_up() {
        const std::scoped_lock lock{mutex_};
        use_cpu(put_off_);
    }

private:
    std::string answer(std::string_view request, long on_connection) {
        const std::scoped_lock lock{mutex_};
        if (request.starts_with("POST /login"))
            return "HTTP/1.1 204 No Content\r\nSet-Cookie: user=ann\r\n\r\n";
        if (const std::string needed = arguments_.text("needs");
            request.find(needed) == std::string_view::npos)
            return "HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n";
        const std::size_t digits = request.find("/items/");
        long id = digits == std::string_view::npos ? 0 : std::atol(request.data() + digits + 7);
        if (request.starts_with("POST") && arguments_["loses-writes"] == 0) ++sold_[id];
        if (arguments_["flushes"] != 0) ::fdatasync(STDERR_FILENO);
        // A cache that takes ids for one another if they share a slot. It begins some time after one
        // connection has carried so many requests.
        const auto now = std::chrono::steady_clock::now();
        if (on_connection > arguments_["cache-after"])
            caches_from_ =
                std::min(caches_from_, now + std::chrono::milliseconds{arguments_["cache-delay-ms"]});
        if (const long slots = arguments_["cache-slots"]; slots > 0 && now >= caches_from_)
            id = cache_.try_emplace(id % slots, id).first->second;
        const microseconds work{arguments_["work-us"]};
        arguments_["puts-off"] != 0 ? void(put_off_ += work) : use_cpu(work);
        if (!schema_.empty() && !std::filesystem::exists(schema_)) use_cpu(microseconds{2000});

        if (trace_.empty() || arguments_["one-trace"] == 0)
            trace_ = std::to_string(random_()) + std::to_string(random_());
        std::string body = R"({"trace":")" + trace_ + R"(","lucky":)" + std::to_string(random_() % 2) +
                           R"(,"id":)" + std::to_string(id) + R"(,"price":)" + std::to_string(price_) +
                           R"(,"about":")" + std::string(arguments_["about"], 'a') + '"';
        if (arguments_["shows-sold"] != 0 && request.starts_with("GET"))
            body += R"(,"sold":)" + std::to_string(sold_[id]);
        for (long coin = 0; coin < arguments_["coins"]; ++coin)
            body += ",\"coin" + std::to_string(coin) + "\":" + std::to_string(random_() % 2);
        body += '}';
        std::string head = "HTTP/1.1 200 OK\r\n";
        if (const std::string source = arguments_.text("etag-of"); !source.empty()) {
            const std::size_t tag = std::hash<std::string>{}(source == "id" ? std::to_string(id) : body);
            head += "ETag: \"" + std::to_string(tag % 1'000'000) + "\"\r\n";
        }
        if (const auto level = static_cast<int>(arguments_["gzip"]); level > 0) {
            body = gzipped(body, level);
            head += "Content-Encoding: gzip\r\nVary: Accept-Encoding\r\n";
        }
        return head + "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
    }

    Arguments arguments_;
    std::string schema_ = arguments_.text("schema");
    long price_ = std::stol(arguments_.text("price", "120"));
    std::string trace_;
    std::mutex mutex_;
    std::mt19937_64 random_{std::random_device{}()};
    std::map<long, long> sold_;
    std::map<long, long> cache_;
    std::chrono::steady_clock::time_point caches_from_ = std::chrono::steady_clock::time_point::max();
    microseconds put_off_{0};
};

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    ::pthread_sigmask(SIG_BLOCK, &term, nullptr);
    const specimen::Arguments arguments{argc, argv};
    specimen::Catalogue catalogue{arguments};
    std::thread{[&] {
        int signal = 0;
        ::sigwait(&term, &signal);
        catalogue.catch_up();
        std::_Exit(0);
    }}.detach();
    for (const int listener = specimen::listen_on_loopback(arguments);;)
        std::thread{&specimen::Catalogue::serve, &catalogue, ::accept(listener, nullptr, nullptr)}.detach();
}
