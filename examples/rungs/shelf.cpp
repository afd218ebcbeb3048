// A service in three layers: Pistache's router, a check of the caller's signature, and SQLite. It listens on
// $PORT. For a ladder it can stop early, and answer with a file:  shelf [routing|auth FILE]

#include <openssl/hmac.h>
#include <pistache/endpoint.h>
#include <pistache/router.h>
#include <sqlite3.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iomanip>
#include <iostream>

namespace {

namespace http = Pistache::Http;
using Pistache::Rest::Request;

std::string signature_of(const std::string& reader) {
    constexpr std::string_view key = "an example's key";
    std::array<unsigned char, 32> digest{};
    HMAC(EVP_sha256(), key.data(), key.size(), reinterpret_cast<const unsigned char*>(reader.data()),
         reader.size(), digest.data(), nullptr);
    std::ostringstream text;
    for (std::size_t i = 0; i < 8; ++i) text << std::hex << std::setw(2) << std::setfill('0') << +digest[i];
    return text.str();
}

/// X-Reader is "NAME.SIGNATURE".
bool is_signed(const Request& request) {
    const auto header = request.headers().tryGetRaw("X-Reader");
    const std::string value = header ? header->value() : "";
    const std::size_t dot = value.find('.');
    return dot != std::string::npos && value.substr(dot + 1) == signature_of(value.substr(0, dot));
}

class Shelf {
public:
    Shelf() {
        sqlite3_open(":memory:", &database_);
        sqlite3_exec(database_, R"(create table books(id integer primary key, title text, pages integer);
            with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000)
              insert into books select i, 'Volume ' || i, 100 + i % 400 from n)",
                     nullptr, nullptr, nullptr);
        sqlite3_prepare_v2(database_,
                           "select json_object('title', title, 'pages', pages) from books where id = ?", -1,
                           &by_id_, nullptr);
    }

    /// Empty if there is none.
    std::string book(int id) {
        sqlite3_bind_int(by_id_, 1, id);
        std::string json;
        if (sqlite3_step(by_id_) == SQLITE_ROW)
            json = reinterpret_cast<const char*>(sqlite3_column_text(by_id_, 0));
        sqlite3_reset(by_id_);
        return json;
    }

private:
    sqlite3* database_ = nullptr;
    sqlite3_stmt* by_id_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) try {
    std::signal(SIGPIPE, SIG_IGN);
    const std::string top = argc > 2 ? argv[1] : "";
    std::ifstream file{argc > 2 ? argv[2] : ""};
    const std::string canned{std::istreambuf_iterator{file}, {}};
    const auto shelf = top.empty() ? std::make_unique<Shelf>() : nullptr;

    Pistache::Rest::Router router;
    router.get("/books/:id", [&](const Request& request, http::ResponseWriter response) {
        const int id = request.param(":id").as<int>();
        if (top != "routing" && !is_signed(request)) {
            response.send(http::Code::Forbidden);
        } else {
            const std::string body = shelf ? shelf->book(id) : canned;
            response.send(body.empty() ? http::Code::Not_Found : http::Code::Ok, body);
        }
        return Pistache::Rest::Route::Result::Ok;
    });
    const char* port = std::getenv("PORT");
    http::Endpoint endpoint{Pistache::Address{"127.0.0.1", Pistache::Port{port == nullptr ? "8080" : port}}};
    endpoint.init(http::Endpoint::options().threads(1).backlog(2048).flags(Pistache::Tcp::Options::ReuseAddr |
                                                                           Pistache::Tcp::Options::NoDelay));
    endpoint.setHandler(router.handler());
    endpoint.serve();
} catch (const std::exception& error) {
    std::cerr << "shelf: " << error.what() << '\n';
    return 1;
}
