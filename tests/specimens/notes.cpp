// A service on SQLite, with a thread for each connection, and a logger thread that is woken for each line and
// flushes ten times a second. Usage: notes folder=FOLDER

#include <sqlite3.h>

#include <array>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

class Logger {
public:
    explicit Logger(const std::string& file) : file_{file} {}

    void add(std::string line) {
        const std::scoped_lock lock{mutex_};
        lines_.push_back(std::move(line));
        added_.notify_one();
    }

    [[noreturn]] void run() {
        for (auto flush_at = std::chrono::steady_clock::now();;) {
            std::unique_lock lock{mutex_};
            added_.wait_until(lock, flush_at, [&] { return !lines_.empty(); });
            const std::vector<std::string> lines = std::exchange(lines_, {});
            lock.unlock();
            for (const std::string& line : lines)
                file_ << std::to_string(std::time(nullptr)) + " " + line << '\n';
            if (std::chrono::steady_clock::now() < flush_at) continue;
            file_ << std::string{"the logger is alive and well"} << '\n' << std::flush;
            flush_at = std::chrono::steady_clock::now() + std::chrono::milliseconds{100};
        }
    }

private:
    std::ofstream file_;
    std::mutex mutex_;
    std::condition_variable added_;
    std::vector<std::string> lines_;
};

class Notes {
public:
    explicit Notes(const std::string& folder) : logger{folder + "/log"} {
        ::sqlite3_open((folder + "/notes.db").c_str(), &database_);
        run("pragma journal_mode = wal; pragma synchronous = off; create table notes(id integer primary key, "
            "text)");
    }

    void serve(int client) {
        std::array<char, 4096> input{};
        while (::recv(client, input.data(), input.size(), 0) > 0) {
            run("insert into notes(text) values(hex(zeroblob(100)))");
            logger.add("a note was added for client " + std::to_string(client % 10));
            send_all(client, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nadded");
        }
        ::close(client);
    }

    Logger logger;

private:
    void run(const char* statement) {
        if (::sqlite3_exec(database_, statement, nullptr, nullptr, nullptr) != SQLITE_OK) std::abort();
    }

    sqlite3* database_ = nullptr;
};

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    specimen::Notes notes{arguments.text("folder")};
    std::thread{[&] { notes.logger.run(); }}.detach();
    const int listener = specimen::listen_on_loopback(arguments);
    while (true) std::thread{&specimen::Notes::serve, &notes, ::accept(listener, nullptr, nullptr)}.detach();
}
