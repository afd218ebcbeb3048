#pragma once

#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "servers/socket.hpp"

namespace layerbench::servers::app {

/// A connection to the upstream, open or yet to be.
struct Link {
    Socket socket;
    boost::beast::flat_buffer buffer;
};

/// One io_context's connections to the upstream, and the queue for them. As a service, it ends with
/// its io_context. Use it only on its strand.
class Pool final : public boost::asio::io_context::service {
public:
    using Taker = std::function<void(std::unique_ptr<Link>)>;
    using Ticket = std::list<Taker>::iterator;
    static inline boost::asio::io_context::id id;

    explicit Pool(boost::asio::io_context& context) : service{context}, strand{context.get_executor()} {}

    /// Null when `size` links are already out.
    std::unique_ptr<Link> try_take(unsigned size);
    /// Goes to the taker that has waited longest, if there is one.
    void give_back(std::unique_ptr<Link> link);

    Ticket join_queue(Taker taker) { return queue_.insert(queue_.end(), std::move(taker)); }
    void leave_queue(Ticket ticket) { queue_.erase(ticket); }

    const boost::asio::strand<Executor> strand;

private:
    void shutdown() override;

    unsigned made_ = 0;
    std::vector<std::unique_ptr<Link>> idle_;
    std::list<Taker> queue_;
};

}  // namespace layerbench::servers::app
