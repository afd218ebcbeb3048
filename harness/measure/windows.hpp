#pragma once

#include <functional>
#include <map>
#include <string>

#include "harness/load/builtin_load.hpp"
#include "harness/model/samples.hpp"

namespace layerbench {

/// A counter cannot be used on this server. The message is the reason, with its remedy.
class Uncountable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Sends requests one by one on one connection, each once the server has gone idle. Otherwise,
/// whether the next is already there when the server looks would be a race, and change the counts.
class Pacer {
public:
    explicit Pacer(Server& server, Connections connections = Connections::one);

    /// Returns with the server idle again.
    void send(unsigned requests);

    /// `most`, or for a slow server a smaller multiple of ten that takes about half a second.
    [[nodiscard]] unsigned affordable(unsigned most) const;

private:
    void wait_until_idle();

    Server& server_;
    BuiltinLoad load_;
    unsigned times_never_idle_ = 0;
};

/// Reads running totals, by name.
using ReadTotals = std::function<Totals()>;

/// Warms the server up, then differences the totals across three windows of equal numbers of
/// requests. If those are not exact, it also watches the server with no requests at all.
CountSamples count_in_windows(Pacer& pacer, unsigned most_requests, const ReadTotals& read);

}  // namespace layerbench
