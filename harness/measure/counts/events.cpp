#include "harness/measure/counts/events.hpp"

#include <algorithm>
#include <set>

#include "harness/analysis/counts/attribution.hpp"

namespace layerbench {
namespace {

constexpr Duration reading_interval = 20ms;  // In a rest.
constexpr unsigned lighter_by = 10;

struct SpellLimits {
    Duration rest;
    Duration longest_busy;  ///< Beyond its first three windows.
    Duration longest_light;
};

/// A thorough rest outlasts a timer of one second.
SpellLimits limits_for(Patience patience) {
    return patience == Patience::thorough ? SpellLimits{1100ms, 3s, 1s} : SpellLimits{200ms, 700ms, 200ms};
}

/// Takes spells onto one timeline.
class SpellTaker {
public:
    SpellTaker(Pacer& pacer, EventCounter& counter, SpellLimits limits, unsigned window)
        : pacer_{pacer},
          counter_{counter},
          limits_{limits},
          window_{window},
          timeline_{counter.read()},
          marks_{{0, counter.totals()}} {}

    /// Three more windows.
    void take_busy() {
        since_ = Clock::now();
        for (int i = 0; i < 3; ++i) {
            for (unsigned sent = 0; sent < window_; ++sent) send_one(SpellName::busy);
            marks_.push_back({busy().seconds, counter_.totals()});
        }
    }

    /// The `timers` are sources that are known to go by the clock.
    void prolong_busy(double suspected, const std::set<std::size_t>& timers) {
        const auto began = Clock::now();
        // A busy host gets longer to send as many as a quiet one would.
        const auto has_time = [&] {
            return Clock::now() - began < limits_.longest_busy * (busy().requests < 9 * window_ ? 5 : 1);
        };
        while (has_time() && wants_more(suspected, timers)) take_busy();
    }

    /// What the requests left to a timer is done, and what they left in a queue is freed, by the end of this.
    void rest_after_busy() {
        rest(SpellName::after_busy);
        marks_.back().counts = counter_.totals();
    }

    void take_light() {
        const Duration gap = from_seconds(busy().seconds) * (lighter_by - 1) / busy().requests;
        const auto end = Clock::now() + std::min(from_seconds(busy().seconds), limits_.longest_light);
        for (unsigned sent = 0; sent < 10 || Clock::now() < end; ++sent) {
            send_one(SpellName::light);
            wait(SpellName::light, std::min<Duration>(gap, limits_.longest_light / 10));
        }
        rest(SpellName::after_light);
    }

    [[nodiscard]] bool is_regular() const {
        return std::ranges::all_of(timeline_.sources(),
                                   [](const auto& numbered) { return numbered.second.excess.empty(); });
    }

    [[nodiscard]] std::set<std::size_t> unprompted_sources() const {
        std::set<std::size_t> numbers;
        for (const auto& [number, source] : timeline_.sources()) {
            if (source.unprompted) numbers.insert(number);
        }
        return numbers;
    }

    [[nodiscard]] CountSamples samples() const {
        CountSamples samples{.requests = busy().requests / 3, .spells = timeline_.spells()};
        const std::size_t third = marks_.size() / 3;
        for (std::size_t from = 0; from < 3 * third; from += third) {
            const Window& end = marks_[from + third];
            samples.windows.push_back(
                {end.seconds - marks_[from].seconds, rise_between(marks_[from].counts, end.counts)});
        }
        std::map<std::size_t, Source> sources = timeline_.sources();
        counter_.name(sources);
        for (auto& [number, source] : sources) samples.sources.push_back(std::move(source));
        return samples;
    }

private:
    [[nodiscard]] const Spell& busy() const { return timeline_.spells().at(SpellName::busy); }

    [[nodiscard]] bool wants_more(double suspected, const std::set<std::size_t>& timers) const {
        double met = 0;
        for (const auto& [number, source] : timeline_.sources()) {
            if (timers.contains(number) || !source.excess.contains(SpellName::busy)) continue;
            if (is_rare_and_large(source, busy())) return true;
            met += source.excess.at(SpellName::busy).count / busy().requests;
        }
        return suspected > 0 && met < suspected / 2;
    }

    void send_one(SpellName spell) {
        pacer_.send(1);
        add_reading(spell, true);
    }

    void wait(SpellName spell, Duration time) {
        pacer_.wait(time);
        add_reading(spell, false);
    }

    void rest(SpellName spell) {
        for (const auto end = Clock::now() + limits_.rest; Clock::now() < end;) wait(spell, reading_interval);
    }

    void add_reading(SpellName spell, bool with_request) {
        const auto now = Clock::now();
        timeline_.add(spell, with_request, seconds(now - std::exchange(since_, now)), counter_.read());
    }

    Pacer& pacer_;
    EventCounter& counter_;
    SpellLimits limits_;
    unsigned window_;
    Timeline timeline_;
    std::vector<Window> marks_;  ///< The running time and totals at the start, and after each window.
    Clock::time_point since_;
};

}  // namespace

Duration rest_for(Patience patience) {
    return limits_for(patience).rest;
}

CountSamples count_events(Pacer& pacer, EventCounter& counter, Patience patience, unsigned most_requests,
                          double suspected) {
    const SpellLimits limits = limits_for(patience);
    const unsigned window = pacer.affordable(patience == Patience::thorough ? 400 : most_requests);
    pacer.send(std::min(window, 50U));
    SpellTaker first{pacer, counter, limits, window};
    first.take_busy();
    if (patience == Patience::none) first.prolong_busy(suspected, {});
    if (patience == Patience::none || (patience == Patience::brief && suspected == 0 && first.is_regular()))
        return first.samples();

    counter.tell_sources_apart(true);
    first.rest_after_busy();
    if (first.unprompted_sources().empty()) {
        counter.tell_sources_apart(false);
        first.prolong_busy(suspected, {});
        return first.samples();
    }
    SpellTaker second{pacer, counter, limits, window};
    second.take_busy();
    second.prolong_busy(suspected, first.unprompted_sources());
    second.rest_after_busy();
    second.take_light();
    return second.samples();
}

}  // namespace layerbench
