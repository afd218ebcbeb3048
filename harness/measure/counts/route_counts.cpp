#include "harness/measure/counts/route_counts.hpp"

#include <fmt/format.h>

namespace layerbench {
namespace {

/// Leaves out what happens while it is muted.
class MutableCounter final : public EventCounter {
public:
    explicit MutableCounter(EventCounter& inner) : inner_{inner} {}

    void mute(bool muted) {
        if (muted) {
            at_mute_ = inner_.read();
            totals_at_mute_ = inner_.totals();
            return;
        }
        const SourceTotals now = inner_.read();
        at_mute_.resize(now.size());
        hidden_.resize(now.size());
        for (std::size_t source = 0; source < now.size(); ++source) {
            hidden_[source].count += now[source].count - at_mute_[source].count;
            hidden_[source].bytes += now[source].bytes - at_mute_[source].bytes;
        }
        for (const auto& [name, rise] : rise_between(totals_at_mute_, inner_.totals()))
            hidden_totals_[name] += rise;
    }

    SourceTotals read() override {
        SourceTotals all = inner_.read();
        for (std::size_t source = 0; source < hidden_.size(); ++source) {
            all[source].count -= hidden_[source].count;
            all[source].bytes -= hidden_[source].bytes;
        }
        return all;
    }

    Totals totals() override { return rise_between(hidden_totals_, inner_.totals()); }
    void tell_sources_apart(bool wanted) override { inner_.tell_sources_apart(wanted); }
    void name(std::map<std::size_t, Source>& sources) override { inner_.name(sources); }

private:
    EventCounter& inner_;
    SourceTotals at_mute_;
    SourceTotals hidden_;
    Totals totals_at_mute_;
    Totals hidden_totals_;
};

/// One rest after all the routes can spare each of them its own.
bool works_between_requests(const Setup& setup, Pacer& pacer, EventCounter& counter, Patience patience) {
    for (unsigned route = 0; route < setup.scenario.mix_size(); ++route) {
        pacer.focus_on(route);
        pacer.send(2);
    }
    const Totals before = counter.totals();
    pacer.wait(rest_for(patience));
    return counter.totals() != before;
}

void add_route(const Setup& setup, CountSamples own, CountSamples& mix) {
    own.route = setup.traffic.routes[mix.routes.size()].name;
    if (!own.share) own.share = setup.scenario.shares()[mix.routes.size()];
    mix.routes.push_back(std::move(own));
}

}  // namespace

CountSamples count_routes(Server& server, Pacer& pacer, EventCounter& counter, Patience patience,
                          unsigned most_requests, double suspected) {
    const Setup& setup = server.setup();
    if (!setup.is_mix()) return count_events(pacer, counter, patience, most_requests, suspected);
    if (!works_between_requests(setup, pacer, counter, patience)) patience = Patience::none;
    CountSamples mix;
    for (unsigned route = 0; route < setup.scenario.mix_size(); ++route) {
        MutableCounter own{counter};
        own.tell_sources_apart(false);
        pacer.focus_on(route, [&own](bool muted) { own.mute(muted); });
        add_route(setup, count_events(pacer, own, patience, most_requests), mix);
    }
    pacer.focus_on(setup.scenario.main_entry());
    return mix;
}

CountSamples count_visits(Server& server, Pacer& pacer, Counter counter, unsigned most_requests,
                          const ReadTotals& read) {
    const Setup& setup = server.setup();
    if (!setup.is_mix()) return count_in_windows(pacer, counter, most_requests, read);
    CountSamples mix;
    for (const unsigned entry : setup.scenario.entries()) {
        const unsigned steps = setup.scenario.steps_from(entry);
        pacer.focus_on(entry + steps - 1);
        add_route(setup, count_in_windows(pacer, counter, most_requests, read), mix);
        if (steps == 1) continue;
        const std::string& first = setup.traffic.routes[entry].name;
        mix.caveat =
            fmt::format("The {} of a route with then steps, such as \"{}\", are those of all its steps.",
                        name_of(counter), first);
        for (unsigned step = 1; step < steps; ++step)
            add_route(setup, {.unavailable = fmt::format("counted with \"{}\"", first), .share = 0}, mix);
    }
    return mix;
}

}  // namespace layerbench
