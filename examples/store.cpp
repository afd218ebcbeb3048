// A small catalogue service on Pistache and SQLite, for the tutorial. It listens on $PORT.
//   g++ -std=c++17 -O2 -g -pthread store.cpp -o store -lpistache -lsqlite3

#include <pistache/endpoint.h>
#include <sqlite3.h>

#include <csignal>
#include <iostream>

namespace {

class Statement {
public:
    Statement(sqlite3* database, const char* sql) {
        sqlite3_prepare_v2(database, sql, -1, &handle_, nullptr);
    }
    Statement(Statement&&) = delete;
    ~Statement() { sqlite3_finalize(handle_); }

    /// The first column of the first row; empty if there is none.
    std::string ask(const std::string& value) {
        sqlite3_bind_text(handle_, 1, value.c_str(), -1, SQLITE_STATIC);
        std::string first;
        if (sqlite3_step(handle_) == SQLITE_ROW)
            first = reinterpret_cast<const char*>(sqlite3_column_text(handle_, 0));
        sqlite3_reset(handle_);
        return first;
    }

private:
    sqlite3_stmt* handle_ = nullptr;
};

sqlite3* open_catalogue() {
    sqlite3* database = nullptr;
    sqlite3_open(":memory:", &database);
    sqlite3_exec(database, R"(
        create table makers(id integer primary key, name text);
        create table items(id integer primary key, name text, price integer, maker integer);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000)
          insert into items select i, 'item' || i, i % 90, i % 20 from n;
        insert into makers select distinct maker, 'maker' || maker from items;
        create index item_names on items(name))",
                 nullptr, nullptr, nullptr);
    return database;
}

constexpr const char* item_sql =
    "select json_object('name', items.name, 'price', price, 'maker', makers.name) "
    "from items join makers on makers.id = maker where items.id = ?";

class Store {
public:
    std::string item(const std::string& id) {
        Statement lookup{database_, item_sql};
        return lookup.ask(id);
    }

    std::string search(const std::string& name) { return by_name_.ask(name); }

    [[nodiscard]] std::string banner() const {
        const std::string& page = page_;
        return page.substr(0, page.find('.') + 1);
    }

private:
    sqlite3* database_ = open_catalogue();
    Statement by_name_{database_, "select json_group_array(id) from items where name = ?"};
    std::string page_ = "Welcome to the store." + std::string(1'000'000, ' ');
};

class Routes : public Pistache::Http::Handler {
public:
    HTTP_PROTOTYPE(Routes)

    explicit Routes(Store& store) : store_{store} {}

    void onRequest(const Pistache::Http::Request& request, Pistache::Http::ResponseWriter response) override {
        const std::string key = request.query().get("q").value_or("");
        std::string body;
        if (request.resource() == "/item") body = store_.item(key);
        if (request.resource() == "/search") body = store_.search(key);
        if (request.resource() == "/") body = store_.banner();
        response.send(body.empty() ? Pistache::Http::Code::Not_Found : Pistache::Http::Code::Ok, body);
    }

private:
    Store& store_;
};

}  // namespace

int main() try {
    std::signal(SIGPIPE, SIG_IGN);
    const char* port = std::getenv("PORT");
    Store store;
    Pistache::Http::Endpoint endpoint{
        Pistache::Address{"127.0.0.1", Pistache::Port{port == nullptr ? "8080" : port}}};
    endpoint.init(Pistache::Http::Endpoint::options().threads(1).backlog(2048).flags(
        Pistache::Tcp::Options::ReuseAddr | Pistache::Tcp::Options::NoDelay));
    endpoint.setHandler(std::make_shared<Routes>(store));
    endpoint.serve();
} catch (const std::exception& error) {
    std::cerr << "store: " << error.what() << '\n';
    return 1;
}
