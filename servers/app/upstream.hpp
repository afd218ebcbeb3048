#pragma once

#include <optional>
#include <string>

#include "probe/tracker/mutex.hpp"
#include "servers/app/settings.hpp"
#include "servers/service.hpp"

namespace layerbench::servers::app {

/// GET /upstream: answers with the body of another server's reply. When none can be had it answers
/// with the last good one, still as a 200, and with a 503 only if there never was one.
class Upstream {
public:
    Upstream(UpstreamSettings settings, probe::Emitter cache_lock)
        : settings_{std::move(settings)}, cache_mutex_{std::move(cache_lock)} {}

    Reply relay(Exchange& exchange, Responder& responder);

private:
    class Call;

    void remember(const std::string& body);
    [[nodiscard]] std::optional<std::string> remembered();

    UpstreamSettings settings_;
    probe::Mutex cache_mutex_;
    std::optional<std::string> cache_;
};

}  // namespace layerbench::servers::app
