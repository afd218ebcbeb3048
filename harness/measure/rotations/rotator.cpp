#include "harness/measure/rotations/rotator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "harness/measure/counts/counting.hpp"
#include "harness/measure/cpu_account.hpp"
#include "harness/measure/rotations/life.hpp"
#include "harness/measure/rotations/sharing.hpp"
#include "harness/measure/rotations/volleys.hpp"
#include "harness/measure/rotations/warmup.hpp"
#include "harness/system/host.hpp"

namespace layerbench {
namespace {

/// A process's own interval says next to nothing from fewer readings than the first, and little from fewer
/// than the second.
constexpr unsigned fewest_readings = 3;
constexpr unsigned enough_readings = 8;
constexpr std::size_t fewest_rotations = 4;

ServerFacts facts_of(const Subject& subject, const Setup& setup) {
    const Traits& traits = subject.traits;
    ServerFacts facts{.name = subject.name,
                      .start_time = traits.start_time,
                      .connect_time = traits.connect_time,
                      .lone_reply = traits.unloaded_latency,
                      .between_replies = traits.between_replies,
                      .slow_reply = traits.slow_reply,
                      .shortest_run = shortest_run(subject, setup),
                      .is_exclusive = is_exclusive(subject),
                      .ports = traits.fixed_ports};
    facts.visit_times.resize(setup.profile.requests.size());
    for (const auto& [entry, time] : traits.visit_times) {
        if (entry < facts.visit_times.size()) facts.visit_times[entry] = time;
    }
    return facts;
}

/// Each server ran well alone, so one that ends as it starts beside another may want something of that one's.
void start_next(RotatedServers& servers, Launcher& launcher, const Subject& subject, RotationSamples& samples,
                bool is_timed, const Instrument& instrument = {}) {
    try {
        servers.emplace_back(launcher, subject, samples, is_timed, instrument);
    } catch (InvalidRun& invalid) {
        if (!servers.empty() && invalid.problem.code == ProblemCode::server_exited)
            invalid.problem.message += fmt::format(
                "\nIt started well alone, and not beside {}. If the two cannot run together, as with a lock "
                "file, "
                "set exclusive = true under [server].",
                servers.back().server().subject().name);
        throw;
    }
}

}  // namespace

Rotator::Rotator(Launcher& launcher, const std::vector<const Subject*>& subjects, RunSamples& run,
                 Progress& progress, std::mt19937_64& random)
    : launcher_{launcher}, run_{run}, progress_{progress}, random_{random} {
    const Setup& setup = launcher.setup();
    const LoadSpec& load = setup.profile.load;
    load_ = {.connections = load.connections,
             .requests_at_once = load.pipeline * load.connection.streams,
             .may_poll = setup.allows_polling()};
    std::uint64_t descriptors = 0;
    for (const Subject* subject : subjects) {
        subjects_.push_back({*subject, *std::ranges::find(run.servers, subject->name, &ServerSamples::name)});
        facts_.push_back(facts_of(*subject, setup));
        load_.warmup = std::max(load_.warmup, subject->spec.warmup);
        descriptors += load.connections + std::min(subject->traits.threads - 1, CpuMeter::most_threads);
    }
    all_subjects_ = Group{subjects_};
    load_.fit_together = descriptors <= affordable_connections(1);
    plan_ = plan_rotations(facts_, load_);
}

void Rotator::prepare_for_timing(std::optional<double> rate) {
    load_.rate = rate;
    plan_ = plan_rotations(facts_, load_);
    run_.plan = plan_;
    ProblemLog& problems = launcher_.problems();
    if (plan_.alone) {
        problems.note(
            ProblemCode::by_turns, {},
            load_.fit_together
                ? "The servers ran by turns, because they want the same port or are exclusive. Turns "
                  "resolve far less than pairs."
                : "The servers ran by turns, because too few files may be open for all at once. Turns "
                  "resolve far less than pairs: raise ulimit -n.");
    }
    for (const CheckedSubject& each : subjects_) {
        if (!each.subject.traits.busy_polls || each.subject.spec.running_at) continue;
        problems.note(
            ProblemCode::background_work, each.subject.name,
            "It works without pause while it has no requests, so it was stopped whenever it had no load. Its "
            "CPU per request includes the polling, and it burns a CPU when idle too.");
    }
    find_warmup();
    run_.plan = plan_;
}

/// The bundled servers are known to be warm at once, so one of them is watched only as a reference.
void Rotator::find_warmup() {
    std::vector<const Subject*> watched;
    for (const CheckedSubject& each : subjects_) {
        if (!each.subject.is_bundled) watched.push_back(&each.subject);
    }
    if (load_.warmup || watched.empty() || time_of_lap(plan_, facts_, load_) > good_time / 4) return;
    if (plan_.alone) watched.resize(1);
    progress_.stage("watching the servers warm up");
    launcher_.problems().without_stops([&] {
        std::list<RotationSamples> samples;
        RotatedServers servers;
        for (const Subject* subject : watched)
            start_next(servers, launcher_, *subject, samples.emplace_back(), true);
        load_.warmup_requests = requests_until_warm(servers, plan_, random_());
        for (RotatedServer& each : servers) {
            ServerFacts& facts = *std::ranges::find(facts_, each.server().subject().name, &ServerFacts::name);
            facts = facts_when_warm(facts, each, plan_, load_.warmup_requests);
        }
    });
    plan_ = plan_rotations(facts_, load_);
    if (plan_.warmup_requests == 0) return;
    launcher_.problems().note(
        ProblemCode::warm_up, {},
        fmt::format("The cost of a request drifted after the start, so each process was warmed up with {} "
                    "requests. The figures are those of warm servers; server.warmup sets a time instead.",
                    fmt::group_digits(plan_.warmup_requests)));
}

void Rotator::take_timed(const std::function<Agenda()>& agenda) {
    const std::uint64_t seed = random_();
    const bool shares_processes = !checks_need_solitude();
    std::optional<Agenda> chosen;
    std::optional<CheckPass> pass;
    auto since = Clock::now();
    progress_.detail(fmt::format("rotation {}", subjects_.front().samples.rotations.size() + 1));
    in_fresh_processes(true, [&](RotatedServers& servers, const Group& group) {
        take_laps(servers, seed);
        run_.seconds_in_laps = run_.seconds_in_laps.value_or(0) + seconds(Clock::now() - since);
        if (!chosen) chosen = agenda();
        pass.emplace(launcher_, subjects_, chosen->checks, !shares_processes, plan_);
        take_steps(servers, group, *pass,
                   shares_processes ? pass->batches().front().steps : std::set<CheckStep>{}, chosen->life,
                   seed);
        since = Clock::now();
    });
    take_batches(*pass, shares_processes ? 1 : 0);
    if (subjects_.front().samples.rotations.size() > 1 || !share_state()) return;
    for (const CheckedSubject& each : subjects_) {
        each.samples.rotations.clear();
        std::erase_if(each.samples.checked,
                      [](const auto& read) { return read.first->checking.step != CheckStep::examine; });
    }
    plan_.alone = true;
    run_.plan = plan_;
    take_timed(agenda);
}

/// Asked once base and head have had their first rotation.
bool Rotator::share_state() {
    if (plan_.alone || subjects_.size() != 2 || !subjects_[1].subject.is_head) return false;
    const auto latest = [&] {
        return RoughCosts{rough_cost_in(subjects_[0].samples.rotations.back()),
                          rough_cost_in(subjects_[1].samples.rotations.back())};
    };
    const auto costs_when = [&](bool alone) {
        plan_.alone = alone;
        in_fresh_processes(true, [&](RotatedServers& servers, const Group&) { take_laps(servers, 0); });
        plan_.alone = false;
        const RoughCosts costs = latest();
        for (const CheckedSubject& each : subjects_) each.samples.rotations.pop_back();
        return costs;
    };
    return must_take_turns(subjects_[0].subject, subjects_[1].subject, latest(), costs_when,
                           launcher_.problems());
}

void Rotator::take_timed_for(Duration time) {
    const auto end = Clock::now() + time * 4 / 5;
    for (bool is_last = false; !is_last;) {
        take_timed([&] {
            is_last = Clock::now() >= end && subjects_.front().samples.rotations.size() >= fewest_rotations;
            return Agenda{is_last ? time / 5 : 0s};
        });
    }
}

/// One that comes back gets an empty rotation for each that it missed, so that all still match place by
/// place.
std::size_t Rotator::narrow_to(const std::set<std::string>& names) {
    const std::size_t taken = subjects_.front().samples.rotations.size();
    subjects_.clear();
    for (const CheckedSubject& each : all_subjects_) {
        if (!names.contains(each.subject.name)) continue;
        each.samples.rotations.resize(taken);
        subjects_.push_back(each);
    }
    return taken;
}

bool Rotator::take_checks(const CheckPlan& checks) {
    const CheckPass pass{launcher_, subjects_, checks, checks_need_solitude(), plan_};
    const auto is_possible = [&](CheckStep step) { return !pace.must_hurry() || pass.is_quick(step); };
    const bool has_any = std::ranges::any_of(pass.steps(), is_possible);
    if (has_any) take_batches(pass, 0);
    return has_any;
}

void Rotator::mark_unread(const std::set<Metric>& metrics, const std::string& reason) const {
    layerbench::mark_unread(launcher_.setup(), subjects_, metrics, reason);
}

/// A server that polls would hold the others up, and the checks do not stop it.
bool Rotator::checks_need_solitude() const {
    return plan_.alone || std::ranges::any_of(subjects_, [](const CheckedSubject& each) {
               return each.subject.traits.busy_polls;
           });
}

/// Its place can make a server dearer, so a run of lots that fell the same way would look like a finding.
/// Every second timed rotation therefore takes the order of the one before, reversed.
std::vector<const CheckedSubject*> Rotator::next_order(bool is_timed) {
    std::vector<const CheckedSubject*> order;
    order.reserve(subjects_.size());
    for (const CheckedSubject& each : subjects_) order.push_back(&each);
    const bool reverses = is_timed && subjects_.front().samples.rotations.size() % 2 == 1;
    if (is_timed && !reverses) timed_lot_ = random_();
    std::ranges::shuffle(order, std::mt19937_64{is_timed ? timed_lot_ : random_()});
    if (reverses) std::ranges::reverse(order);
    return order;
}

/// What a stop of the harness spoils is dropped, and taken again.
void Rotator::in_fresh_processes(bool is_timed,
                                 const std::function<void(RotatedServers&, const Group&)>& measure,
                                 const Instrument& instrument) {
    const std::vector<const CheckedSubject*> order = next_order(is_timed);
    const bool alone = is_timed ? plan_.alone : checks_need_solitude();
    std::vector<Group> groups(alone ? order.size() : 1);
    for (std::size_t i = 0; i < order.size(); ++i) groups[alone ? i : 0].push_back(*order[i]);

    for (const Group& group : groups) {
        std::vector<decltype(ServerSamples::checked)> checked;
        for (const CheckedSubject& each : group) {
            checked.push_back(each.samples.checked);
            if (is_timed) each.samples.rotations.emplace_back();
        }
        launcher_.problems().without_stops([&] {
            std::list<RotationSamples> unkept;
            RotatedServers servers;
            for (std::size_t place = 0; place < group.size(); ++place) {
                group[place].samples.checked = checked[place];
                if (is_timed) group[place].samples.rotations.back() = {};
            }
            for (const CheckedSubject& each : group) {
                RotationSamples& samples = is_timed ? each.samples.rotations.back() : unkept.emplace_back();
                if (!alone) samples.place = servers.size();
                std::optional<Layouts::InPlace> linked;
                if (const auto& layouts = each.subject.layouts; layouts && is_timed) {
                    samples.layout = (each.samples.rotations.size() - 1) % layouts->count();
                    linked.emplace(*layouts, *samples.layout);
                }
                start_next(servers, launcher_, each.subject, samples, is_timed, instrument);
            }
            measure(servers, group);
            for (RotatedServer& each : servers) each.finish();
        });
    }
}

void Rotator::take_laps(RotatedServers& servers, std::uint64_t seed) const {
    warm_up(servers, plan_, seed);
    const auto began = Clock::now();
    for (unsigned lap = 0; lap < plan_.laps; ++lap) {
        if (lap >= fewest_readings && Clock::now() > began + good_time && pace.must_hurry()) break;
        if (lap > 0 && lap % plan_.laps_per_connection == 0) {
            for (RotatedServer& each : servers) each.connect(plan_.volley_connections, plan_);
        }
        take_lap(servers, plan_, loadgen::seed_for(seed, lap));
    }
    for (RotatedServer& each : servers) each.disconnect();
}

/// A life for the timings is also the one that the checks watch.
void Rotator::take_steps(RotatedServers& servers, const Group& group, const CheckPass& pass,
                         std::set<CheckStep> steps, Duration life, std::uint64_t seed) {
    CheckedServers checked;
    for (const RotatedServer& each : servers) checked.push_back({&each.server(), each.start_time()});
    const bool watches_life = steps.contains(CheckStep::age);
    if (life > 0s) steps.insert(CheckStep::age);
    const auto share = [&](Duration whole) { return whole * std::ssize(group) / std::ssize(subjects_); };
    for (const CheckStep step : steps) {
        if (step != CheckStep::age) {
            if (pace.must_hurry() && !pass.is_quick(step)) continue;
            progress_.detail(CheckPass::name_of(step));
            if (!pass.take(step, checked, group)) return;
            for (std::size_t place = 0; place < checked.size(); ++place) {
                if (!checked[place].is_spoilt) continue;
                servers[place].replace(launcher_);
                checked[place] = {&servers[place].server()};
            }
        } else if (life > 0s || !pace.must_hurry()) {
            progress_.detail("sustained load");
            const Duration time = share(std::max(life, watches_life ? pass.age() : 0s));
            std::optional<LifeWatch> watch;
            if (watches_life) watch.emplace(checked, time);
            const auto began = Clock::now();
            account_for_interrupts(servers,
                                   [&] { live(servers, time, life > 0s, watch ? &*watch : nullptr, seed); });
            if (watch && watch->is_over()) pass.keep(step, checked, group);
            for (std::size_t place = 0; place < group.size(); ++place) {
                const Age age{servers[place].requests(), seconds(Clock::now() - began)};
                std::optional<Age>& furthest = group[place].samples.age;
                if (age.requests > furthest.value_or(Age{}).requests) furthest = age;
            }
        }
    }
}

void Rotator::live(RotatedServers& servers, Duration time, bool may_grow_old, LifeWatch* watch,
                   std::uint64_t seed) const {
    Life life{servers, plan_, seed};
    const auto began = Clock::now();
    const auto is_old = [&] { return may_grow_old && pace.old_age && Clock::now() - began >= *pace.old_age; };
    std::vector<RotatedServer::Work> at_birth;
    for (const RotatedServer& each : servers) at_birth.push_back(each.work());
    for (unsigned slices = 1;; ++slices) {
        const std::vector<Spent> taken = life.take_slices();
        for (std::size_t place = 0; place < taken.size(); ++place) {
            for (const loadgen::Sample& sample : taken[place].report.samples)
                on_sample(servers[place].server().subject(), sample);
        }
        if (watch != nullptr) watch->add(taken);
        const Duration age = Clock::now() - began;
        const bool is_watched = watch != nullptr && !watch->is_over();
        const bool may_end =
            pace.must_hurry()
                ? age > 3 * good_time / 2 || (slices >= enough_readings && !pace.wants_longer())
                : slices >= fewest_readings && !is_watched && age >= (pace.wants_longer() ? 2 : 1) * time;
        const bool is_too_young = may_grow_old && pace.wants_old_age() && !is_old();
        if ((may_end && !is_too_young) || (watch != nullptr && watch->has_grown_too_far())) break;
    }
    // One that was cut short to spare the host is as old as it can get.
    if (is_old() || (may_grow_old && pace.wants_old_age())) {
        for (std::size_t place = 0; place < servers.size(); ++place) servers[place].grow_old(at_birth[place]);
    }
    life.look_for_lost_processes();
}

void Rotator::take_batches(const CheckPass& pass, std::size_t first) {
    const auto is_skipped = [&](CheckStep step) { return pace.must_hurry() && !pass.is_quick(step); };
    for (std::size_t batch = first; batch < pass.batches().size(); ++batch) {
        if (std::ranges::all_of(pass.batches()[batch].steps, is_skipped)) continue;
        const std::uint64_t seed = random_();
        in_fresh_processes(
            false,
            [&](RotatedServers& servers, const Group& group) {
                if (load_.warmup || plan_.warmup_requests > 0) warm_up(servers, plan_, seed);
                for (RotatedServer& each : servers) each.disconnect();
                take_steps(servers, group, pass, pass.batches()[batch].steps, 0s, seed);
            },
            pass.batches()[batch].instrument);
    }
    if (!pass.steps().contains(CheckStep::count) || is_skipped(CheckStep::count)) return;
    for (const CheckedSubject& each : subjects_)
        count_connection_allocations(launcher_, each.subject, each.samples);
}

/// Interrupts are read in ticks, so only the lives are long enough to show them. All requests share them
/// equally, and their rounding favours no server.
void Rotator::account_for_interrupts(const RotatedServers& servers, const std::function<void()>& load) {
    if (!accounts_interrupts_apart() || !run_.plan) return load();
    std::vector<const Server*> accounted;
    const auto requests = [&] {
        std::uint64_t sum = 0;
        for (const RotatedServer& each : servers) sum += each.requests();
        return static_cast<double>(sum);
    };
    for (const RotatedServer& each : servers) accounted.push_back(&each.server());
    const double before = requests();
    const CpuAccountant accountant{accounted};
    load();
    const CpuAccount account = accountant.close();
    interrupts_ns_ += in_ns(account.server_interrupts);
    accounted_work_ += account.server;
    accounted_requests_ += requests() - before;
    if (interrupts_ns_ == 0 || accounted_work_ < least_work_to_tell) return;
    run_.interrupt_ns_per_request = interrupts_ns_ / accounted_requests_;
    launcher_.problems().note(
        ProblemCode::adjusted, {},
        "This kernel charges network interrupts to no process. They are added to CPU per "
        "request, equally for all servers, so a change in them shows only in req/s.");
}

}  // namespace layerbench
