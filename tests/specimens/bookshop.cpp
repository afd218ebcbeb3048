// A JSON API on Pistache and SQLite, with a cookie login. It listens on $PORT.
//   dear=N          /report does its work N times
//   cache-last      /books/ID keeps its last reply
//   allocates       /report makes one more allocation
//   wrong-book      a book with an even id gets another title
//   tally=FILE      when it is stopped, it adds a line with each route's number of requests

#include <pistache/endpoint.h>
#include <pistache/router.h>
#include <sqlite3.h>

#include <csignal>
#include <fstream>
#include <map>
#include <random>

namespace {

using Pistache::Http::Code;
using Pistache::Http::ResponseWriter;
using Pistache::Rest::Request;
using Settings = std::map<std::string, std::string>;
using Answer = std::pair<Code, std::string>;

class Database {
public:
    Database() {
        sqlite3_open(":memory:", &handle_);
        sqlite3_exec(handle_, R"(
            create table books(id integer primary key, title text, price integer);
            create table orders(id integer primary key, book integer, buyer text);
            with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
              insert into books select i, 'Volume ' || i, i % 50 from n;
            create index titles on books(title))",
                     nullptr, nullptr, nullptr);
    }

    /// The first column of the first row; empty if there is none.
    std::string ask(const char* sql, const std::vector<std::string>& values = {}) {
        sqlite3_stmt* statement = nullptr;
        sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr);
        int place = 0;
        for (const std::string& value : values)
            sqlite3_bind_text(statement, ++place, value.c_str(), -1, SQLITE_STATIC);
        std::string first;
        if (sqlite3_step(statement) == SQLITE_ROW)
            first = reinterpret_cast<const char*>(sqlite3_column_text(statement, 0));
        sqlite3_finalize(statement);
        return first;
    }

private:
    sqlite3* handle_ = nullptr;
};

Answer found(std::string json) {
    return json.empty() ? Answer{Code::Not_Found, "{}"} : Answer{Code::Ok, std::move(json)};
}

class Bookshop {
public:
    explicit Bookshop(Settings settings) : settings_{std::move(settings)} {
        router_.post("/login", [this](const Request& request, ResponseWriter response) {
            log_in(request, response);
            return Pistache::Rest::Route::Result::Ok;
        });
        router_.get("/books/:id", for_users("book", &Bookshop::book));
        router_.get("/search", for_users("search", &Bookshop::search));
        router_.post("/orders", for_users("order", &Bookshop::order));
        router_.get("/orders/:id", for_users("receipt", &Bookshop::receipt));
        router_.get("/report", for_users("report", &Bookshop::report));
    }

    Pistache::Rest::Router& router() { return router_; }

    void save_tally() {
        if (!settings_.contains("tally")) return;
        std::ofstream file{settings_["tally"], std::ios::app};
        for (const auto& [route, count] : tally_) file << route << ' ' << count << ' ';
        file << '\n';
    }

private:
    using Handler = Answer (Bookshop::*)(const Request&, const std::string&);

    void log_in(const Request& request, ResponseWriter& response) {
        const std::string user = database_.ask(
            "select ?1 ->> 'name' where json_valid(?1) and ?1 ->> 'password' = (?1 ->> 'name') || '\"s word'",
            {request.body()});
        if (!user.empty()) {
            const std::string session = "s" + std::to_string(random_() | std::uint64_t{1} << 63) + "x";
            sessions_[session] = user;
            response.cookies().add({"session", session});
        }
        response.send(user.empty() ? Code::Unauthorized : Code::Ok, "{}");
    }

    Pistache::Rest::Route::Handler for_users(const std::string& route, Handler handler) {
        return [this, handler, &count = tally_[route]](const Request& request, ResponseWriter response) {
            const auto session = request.cookies().has("session")
                                     ? sessions_.find(request.cookies().get("session").value)
                                     : sessions_.end();
            const auto [code, body] = session == sessions_.end()
                                          ? Answer{Code::Unauthorized, R"({"error":"log in"})"}
                                          : (this->*handler)(request, session->second);
            ++count;
            response.send(code, body, MIME(Application, Json));
            return Pistache::Rest::Route::Result::Ok;
        };
    }

    Answer book(const Request& request, const std::string& /*user*/) {
        const auto id = request.param(":id").as<std::string>();
        if (caches_ && last_book_.first == id) return found(last_book_.second);
        const char* sql =
            is_wrong_ && id.back() % 2 == 0
                ? "select json_object('id', id, 'title', 'Lost', 'price', price) from books where id = ?"
                : "select json_object('id', id, 'title', title, 'price', price) from books where id = ?";
        std::string json = database_.ask(sql, {id});
        if (caches_) last_book_ = {id, json};
        return found(std::move(json));
    }

    Answer search(const Request& request, const std::string& /*user*/) {
        return found(
            database_.ask("select json_group_array(id) from (select id from books where title >= 'Volume ' "
                          "|| ? order by title limit 5)",
                          {request.query().get("q").value_or("")}));
    }

    Answer order(const Request& request, const std::string& user) {
        return {
            Code::Created,
            database_.ask(
                "insert into orders(book, buyer) values (? ->> 'book', ?) returning json_object('id', id)",
                {request.body(), user})};
    }

    Answer receipt(const Request& request, const std::string& user) {
        return found(database_.ask("select json_object('book', book) from orders where id = ? and buyer = ?",
                                   {request.param(":id").as<std::string>(), user}));
    }

    Answer report(const Request& /*request*/, const std::string& /*user*/) {
        if (allocates_) {
            void* volatile block = std::malloc(24);
            std::free(block);
        }
        std::string json;
        for (int i = 0; i < report_times_; ++i)
            json = database_.ask("select json_object('worth', sum(price)) from books where id <= 400");
        return found(std::move(json));
    }

    Settings settings_;
    bool caches_ = settings_.contains("cache-last");
    bool allocates_ = settings_.contains("allocates");
    bool is_wrong_ = settings_.contains("wrong-book");
    int report_times_ = settings_.contains("dear") ? std::stoi(settings_["dear"]) : 1;
    Database database_;
    Pistache::Rest::Router router_;
    std::map<std::string, std::string> sessions_;
    std::map<std::string, long> tally_;
    std::pair<std::string, std::string> last_book_;
    std::mt19937_64 random_{std::random_device{}()};
};

}  // namespace

int main(int argc, char** argv) try {
    Settings settings;
    for (const std::string& word : std::vector<std::string>{argv + 1, argv + argc})
        settings[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    std::signal(SIGPIPE, SIG_IGN);

    Bookshop shop{settings};
    const char* port = std::getenv("PORT");
    Pistache::Http::Endpoint endpoint{
        Pistache::Address{"127.0.0.1", Pistache::Port{port == nullptr ? "8080" : port}}};
    endpoint.init(Pistache::Http::Endpoint::options().threads(1).backlog(2048).flags(
        Pistache::Tcp::Options::ReuseAddr | Pistache::Tcp::Options::NoDelay));
    endpoint.setHandler(shop.router().handler());
    endpoint.serveThreaded();
    int signal = 0;
    sigwait(&stop, &signal);
    shop.save_tally();
    std::_Exit(0);
} catch (const std::exception& error) {
    std::fprintf(stderr, "bookshop: %s\n", error.what());
    return 1;
}
