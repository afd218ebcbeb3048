#pragma once

// Keeps `probe::current()` right under Asio, where operations interleave on one thread and move
// between threads. A context must outlive the work that is bound to it.

#include <utility>
// Some versions of Asio need <utility> first.
#include <boost/asio/associator.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "context.hpp"

namespace layerbench::probe {
inline namespace LAYERBENCH_PROBE_MODE {

/// A handler that runs under a context, and keeps its own executor, allocator and cancellation slot.
template <typename Handler>
struct ContextHandler {
    Context* context;
    Handler handler;

    template <typename... Arguments>
    decltype(auto) operator()(Arguments&&... arguments) {
        const Scope scope{context};
        return std::move(handler)(std::forward<Arguments>(arguments)...);
    }
};

template <typename Handler>
ContextHandler<Handler> bind_context(Context& context, Handler handler) {
    return {&context, std::move(handler)};
}

/// Binds the context that is current now.
template <typename Handler>
ContextHandler<Handler> bind_context(Handler handler) {
    return {Scope::innermost(), std::move(handler)};
}

/// An executor that runs everything under a context. A coroutine that is spawned on it has that
/// context after every `co_await`.
template <typename Inner>
class ContextExecutor {
public:
    ContextExecutor(Inner inner, Context* context) noexcept : inner_{std::move(inner)}, context_{context} {}

    template <typename Function>
    void execute(Function function) const {
        inner_.execute(ContextHandler<Function>{context_, std::move(function)});
    }

    template <typename Property>
    auto query(const Property& property) const
        -> decltype(boost::asio::query(std::declval<const Inner&>(), property)) {
        return boost::asio::query(inner_, property);
    }

    template <typename Property>
    auto require(const Property& property) const -> ContextExecutor<
        std::decay_t<decltype(boost::asio::require(std::declval<const Inner&>(), property))>> {
        return {boost::asio::require(inner_, property), context_};
    }

    template <typename Property>
    auto prefer(const Property& property) const -> ContextExecutor<
        std::decay_t<decltype(boost::asio::prefer(std::declval<const Inner&>(), property))>> {
        return {boost::asio::prefer(inner_, property), context_};
    }

    bool operator==(const ContextExecutor& other) const noexcept {
        return inner_ == other.inner_ && context_ == other.context_;
    }

private:
    Inner inner_;
    Context* context_;
};

template <typename Executor>
ContextExecutor<Executor> with_context(Executor executor, Context& context) {
    return {std::move(executor), &context};
}

/// Carries the context that is current now to another executor, such as a thread pool's.
template <typename Executor>
ContextExecutor<Executor> with_context(Executor executor) {
    return {std::move(executor), Scope::innermost()};
}

/// Runs a coroutine as one operation. An exception is recorded as its failure, and passed on.
template <typename T>
boost::asio::awaitable<T> observe(Recorder& recorder, boost::asio::awaitable<T> operation) {
    Context context{recorder};
    const auto executor = with_context(co_await boost::asio::this_coro::executor, context);
    try {
        co_return co_await boost::asio::co_spawn(executor, std::move(operation), boost::asio::use_awaitable);
    } catch (...) {
        context.fail(std::current_exception());
        throw;
    }
}

}  // namespace LAYERBENCH_PROBE_MODE
}  // namespace layerbench::probe

template <template <typename, typename> class Associator, typename Handler, typename Default>
struct boost::asio::associator<Associator, layerbench::probe::ContextHandler<Handler>, Default>
    : Associator<Handler, Default> {
    template <typename... Candidate>
    static typename Associator<Handler, Default>::type get(
        const layerbench::probe::ContextHandler<Handler>& bound, const Candidate&... candidate) noexcept {
        return Associator<Handler, Default>::get(bound.handler, candidate...);
    }
};
