#include "harness/measure/checks/clientele.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "harness/measure/checks/checks.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

/// A fault's own words may quote a reply.
const char* gist_of(loadgen::Fault::Kind kind) {
    using enum loadgen::Fault::Kind;
    switch (kind) {
        case closed:
        case reset:
        case tls: return "ended a connection without a reply";
        case stalled: return "left a request unanswered";
        case status: return "answered with the wrong status";
        default: return "sent a spoilt reply";
    }
}

/// One server's way through a step.
class ClientTrial {
public:
    ClientTrial(CheckedServer& checked, const ClientPlan& plan)
        : checked_{checked}, plan_{plan}, processes_{lasting_processes()} {
        attempt([&] { clientele_.emplace(checked, plan); });
    }

    void take(const std::function<void(Clientele&)>& round) {
        if (failure_.empty() && obstacle_.empty()) attempt([&] { round(*clientele_); });
    }

    void conclude(CheckStep step) {
        if (checked_.is_spoilt)
            return checked_.mark_unavailable(step, obstacle_);  // By the step's own means.
        if (failure_.empty()) attempt([&] { require_service(); });
        if (const auto end = checked_.server->how_it_ended(failure_.empty() ? 0s : 20ms)) failure_ = *end;
        checked_.is_spoilt = !failure_.empty();
        if (!checked_.is_spoilt && !obstacle_.empty()) return checked_.mark_unavailable(step, obstacle_);
        const std::string how =
            checked_.is_spoilt ? fmt::format("{} under {}", failure_, CheckPass::name_of(step)) : "";
        if (checked_.is_spoilt) checked_.mark_unavailable(step, checked_.server->subject().name + " " + how);
        withhold_costs_after_long_wait(step);
        for (const Metric metric : Metric::all()) {
            if (metric->checking.is_failure && metric->checking.step == step)
                checked_.series[metric] = {.values = {checked_.is_spoilt ? 1.0 : 0.0}, .failure = how};
        }
    }

private:
    [[nodiscard]] std::vector<pid_t> lasting_processes() const {
        if (checked_.server->subject().traits.forks_under_load) return {};
        checked_.server->tree().settle(10ms);
        return checked_.server->tree().processes();
    }

    /// A server that leaves clients waiting holds and spends less for them, which is no gain.
    void withhold_costs_after_long_wait(CheckStep step) const {
        const auto gave_up = [step](const auto& named) {
            return named.first->checking.step == step && named.second.is_lower_bound;
        };
        if (std::ranges::none_of(checked_.series, gave_up)) return;
        for (auto& [metric, series] : checked_.series) {
            if (metric->checking.step == step &&
                (metric->unit == Unit::memory || metric->unit == Unit::nanoseconds))
                series = {.unavailable = checked_.server->subject().name + " left clients waiting"};
        }
    }

    void attempt(const std::function<void()>& work) {
        try {
            work();
        } catch (const ClientFailure& failure) {
            failure_ = failure.what();
        } catch (const UnfitStep& obstacle) {
            obstacle_ = obstacle.what();
        } catch (const InvalidRun&) {
            const auto end = checked_.server->how_it_ended();
            if (!end) throw;
            failure_ = *end;
        }
        throw_if_interrupted();
    }

    /// It may turn clients away for a moment yet.
    void require_service() const {
        for (const auto end = Clock::now() + plan_.limit();
             clientele_->wait_of_newcomer(plan_.limit()).gave_up; pause_for(20ms)) {
            if (Clock::now() > end || checked_.server->how_it_ended())
                throw ClientFailure{"stopped answering"};
        }
        // A master that replaces a crashed worker hides the crash.
        const std::vector<pid_t> living = checked_.server->tree().processes();
        if (std::ranges::any_of(processes_,
                                [&](pid_t each) { return std::ranges::count(living, each) == 0; }))
            throw ClientFailure{"lost a process"};
    }

    CheckedServer& checked_;
    const ClientPlan& plan_;
    std::vector<pid_t> processes_;
    std::optional<Clientele> clientele_;
    std::string failure_;
    std::string obstacle_;
};

}  // namespace

void fail_clients(const loadgen::Fault& fault) {
    throw ClientFailure{gist_of(fault.kind)};
}

Clientele::Clientele(CheckedServer& checked, const ClientPlan& plan)
    : checked_{checked}, plan_{plan}, login_{checked.server->endpoint(), workload()} {
    if (!login_.log_in(checked.server->workload().timeout)) throw ClientFailure{"refused a login"};
    checked.server->secrets().add_captured(login_.tally().secrets);
}

loadgen::Workload Clientele::workload() const {
    loadgen::Workload workload = checked_.server->next_workload(1);
    workload.narrow_to(1);
    return workload;
}

loadgen::SteppedClients Clientele::clients(loadgen::Workload workload) const {
    loadgen::SteppedClients made{checked_.server->endpoint(), std::move(workload)};
    made.act_as(login_);
    return made;
}

loadgen::SteppedClients Clientele::connected(unsigned count, loadgen::Workload workload) const {
    // The other protocols end their handshakes only with a first request.
    const bool needs_request = workload.link.protocol != ProtocolKind::http1 && checked_.keeps_connections();
    loadgen::SteppedClients made = clients(std::move(workload));
    made.connect(count);
    if (!made.shake_hands(plan_.limit())) throw ClientFailure{"left a handshake unfinished"};
    if (needs_request) {
        made.ask(plan_.main_entry);
        finish(made);
    }
    let_rest(10ms);
    return made;
}

void Clientele::finish(loadgen::SteppedClients& clients) const {
    const bool is_over = clients.finish(plan_.limit());
    if (clients.tally().fault) fail_clients(*clients.tally().fault);
    if (!is_over) fail_clients({loadgen::Fault::Kind::stalled});
}

Wait Clientele::wait_of_newcomer(Duration patience) const {
    loadgen::SteppedClients newcomer = clients(workload());
    const auto began = Clock::now();
    newcomer.connect_at_once(1);
    newcomer.ask(plan_.main_entry);
    const bool is_served = newcomer.finish(patience, true) && !newcomer.tally().fault;
    return {is_served ? Clock::now() - began : patience, !is_served};
}

Wait Clientele::longest_wait() const {
    const auto enough = Clock::now() + 50ms;
    Wait longest;
    for (unsigned sent = 0;
         sent < 8 * plan_.threads && !longest.gave_up && (sent < 2 || Clock::now() < enough); ++sent) {
        const Wait wait = wait_of_newcomer(plan_.patience());
        longest = {std::max(longest.time, wait.time), wait.gave_up};
    }
    return longest;
}

void Clientele::let_rest(Duration limit) const {
    tree().settle(checked_.server->subject().traits.busy_polls ? std::min<Duration>(limit, 500us) : limit);
}

double Clientele::cpu_ns() const {
    let_rest(plan_.patience());
    return in_ns(tree().usage().cpu);
}

void Clientele::add(Metric metric, Wait wait) const {
    CheckSeries& series = checked_.series[metric];
    if (!series.values.empty() && series.values.front() >= *in_us(wait.time)) return;
    series = {.values = {*in_us(wait.time)},
              .is_lower_bound = wait.gave_up ? std::optional{true} : std::nullopt};
}

Footprint Clientele::footprint_after(unsigned entry) const {
    loadgen::SteppedClients first = connected(1, workload());
    first.ask(entry);
    finish(first);
    first.leave();
    return checked_.footprint();
}

void Clientele::add_memory(Metric metric, const Footprint& before, unsigned clients) const {
    const double each = std::max(checked_.footprint().resident_bytes - before.resident_bytes, 0.0) / clients;
    CheckSeries& series = checked_.series[metric];
    if (series.values.empty() || series.values.front() < each)
        series = {.values = {each}, .resolution = 2 * least_growth_bytes / clients};
}

void take_client_rounds(CheckedServers& servers, const StepPlan& plan, CheckStep step, ClientRounds rounds,
                        const std::function<void(Clientele&, std::size_t)>& take_round) {
    std::deque<ClientTrial> trials;
    for (CheckedServer& each : servers) trials.emplace_back(each, plan.clients);
    const auto enough = Clock::now() + rounds.time * std::ssize(servers);
    for (std::size_t round = 0; round < rounds.most && (round < rounds.fewest || Clock::now() < enough);
         ++round) {
        in_turn(servers, round, [&](std::size_t place) {
            trials[place].take([&](Clientele& clientele) { take_round(clientele, round); });
        });
    }
    for (ClientTrial& each : trials) each.conclude(step);
}

}  // namespace layerbench
