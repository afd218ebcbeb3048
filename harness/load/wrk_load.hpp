#pragma once

#include "harness/load/load_source.hpp"
#include "harness/subject/server.hpp"

namespace layerbench {

/// wrk, as a process for each burst. A burst lasts whole seconds, and has no fixed rate.
class WrkLoad final : public LoadSource {
public:
    /// `threads` must divide the profile's connections.
    WrkLoad(Server& server, unsigned threads) : server_{server}, threads_{threads} {}

    /// By the built-in generator, since wrk cannot run for less than a second.
    void warm_up(Duration time) override;

    /// Refuses what wrk's totals show to be wrong.
    LoadReport run(const loadgen::Burst& burst) override;

    /// wrk matches no reply to its request and reports no unanswered one. This has the built-in
    /// generator check the same process afterwards, for as long again if wrk met socket errors.
    void finish() override;

private:
    Server& server_;
    unsigned threads_;
    std::uint64_t socket_errors_ = 0;
    Duration elapsed_{0};
};

}  // namespace layerbench
