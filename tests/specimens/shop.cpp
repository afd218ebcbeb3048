// A service as people write them: Beast with a thread per connection, a config file, a bearer
// token, and PostgreSQL behind a pool. Usage: shop CONFIG [extra-query]

#include <libpq-fe.h>

#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <condition_variable>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;

class Database {
public:
    explicit Database(const std::string& address) {
        for (int i = 0; i < 2; ++i) {
            idle_.push_back(PQconnectdb(address.c_str()));
            if (PQstatus(idle_.back()) != CONNECTION_OK)
                throw std::runtime_error{PQerrorMessage(idle_.back())};
        }
    }

    /// Returns whether it succeeded.
    bool run(const char* statement, const char* parameter = nullptr) {
        std::unique_lock lock{mutex_};
        returned_.wait(lock, [&] { return !idle_.empty(); });
        PGconn* connection = idle_.back();
        idle_.pop_back();
        lock.unlock();
        PGresult* result = PQexecParams(connection, statement, parameter == nullptr ? 0 : 1, nullptr,
                                        &parameter, nullptr, nullptr, 0);
        const bool succeeded = PQresultStatus(result) != PGRES_FATAL_ERROR;
        PQclear(result);
        lock.lock();
        idle_.push_back(connection);
        returned_.notify_one();
        return succeeded;
    }

private:
    std::mutex mutex_;
    std::condition_variable returned_;
    std::vector<PGconn*> idle_;
};

struct Shop {
    Database database;
    std::string authorization;
    bool extra_query;

    http::status handle(const http::request<http::string_body>& request) {
        if (request.target() == "/health") return http::status::ok;
        if (request[http::field::authorization] != authorization) {
            std::cerr << "refused " << request[http::field::authorization] << '\n';
            return http::status::unauthorized;
        }
        const char* reference = request.body().c_str();
        if (extra_query) database.run("select 1 from orders where reference = $1", reference);
        return database.run("insert into orders values ($1)", reference) ? http::status::created
                                                                         : http::status::conflict;
    }

    void serve(tcp::socket socket) {
        boost::beast::flat_buffer buffer;
        for (boost::system::error_code error; !error;) {
            http::request<http::string_body> request;
            http::read(socket, buffer, request, error);
            if (error) return;
            http::response<http::string_body> response{handle(request), 11, request.body()};
            response.prepare_payload();
            http::write(socket, response, error);
        }
    }
};

}  // namespace

int main(int argc, char** argv) try {
    std::map<std::string, std::string> config;
    std::ifstream file{argc > 1 ? argv[1] : ""};
    for (std::string key; file >> key >> std::ws;) std::getline(file, config[key]);
    const char* token = std::getenv("SHOP_ACCEPTS");
    Shop shop{Database{config.at("database")}, std::string{"Bearer "} + (token == nullptr ? "" : token),
              argc > 2};
    shop.database.run("create table if not exists orders (reference text primary key)");

    boost::asio::io_context context;
    tcp::acceptor acceptor{
        context,
        {boost::asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(std::stoi(config.at("port")))}};
    while (true) std::thread{&Shop::serve, &shop, acceptor.accept()}.detach();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
