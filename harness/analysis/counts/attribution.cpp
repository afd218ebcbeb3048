#include "harness/analysis/counts/attribution.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench {
namespace {

/// Per request.
constexpr double negligible_excess = 0.02;
constexpr unsigned occasions_that_recur = 3;

constexpr unsigned occasions_of_a_habit = 10;

Excess excess_in(const Source& source, SpellName spell) {
    return source.excess.contains(spell) ? source.excess.at(spell) : Excess{};
}

Excess operator+(Excess a, Excess b) {
    return {a.count + b.count, a.occasions + b.occasions};
}

Attribution exactly(double value) {
    return {value, value, value};
}

/// Its excess per request, if that came seldom and is small.
double stray_excess(const Source& source, const Spell& busy) {
    const Excess excess = excess_in(source, SpellName::busy);
    const double each = excess.count / busy.requests;
    const bool is_stray =
        !source.cycle_mean && std::abs(each) < negligible_excess && excess.occasions < occasions_of_a_habit;
    return is_stray ? each : 0;
}

/// For a source that never did anything without a request.
Attribution attribute_prompted(const Source& source, const Spell& busy) {
    const double each = excess_in(source, SpellName::busy).count / busy.requests;
    Attribution all = exactly(source.cycle_mean.value_or(source.floor + each));
    all.follows_thirds = true;
    if (is_rare_and_large(source, busy)) all.at_least = source.floor;
    return all;
}

/// One source in two spells that differ tenfold in their requests, each with the rest that followed it.
class TwoPaces {
public:
    TwoPaces(const Source& source, const Spells& spells)
        : source_{source},
          busy_{spells.at(SpellName::busy)},
          light_{spells.at(SpellName::light)},
          rest_{spells.at(SpellName::after_light)},
          in_busy_{excess_in(source, SpellName::busy)},
          in_light_{excess_in(source, SpellName::light)},
          in_rest_{excess_in(source, SpellName::after_light)},
          many_{in_busy_ + excess_in(source, SpellName::after_busy)},
          few_{in_light_ + in_rest_} {}

    [[nodiscard]] Attribution attribute() const {
        if (is_proportional()) {
            Attribution all = exactly(source_.floor + many_.count / busy_.requests);
            all.deferred = true;
            return all;
        }
        Attribution part = requests_part();
        part.background = idle_rate();
        return part;
    }

private:
    [[nodiscard]] Attribution requests_part() const {
        if (may_be_in_every_request()) {
            const double whole = source_.floor * busy_.requests + in_busy_.count;
            return {whole <= 1.25 * idle_rate() * busy_.seconds ? 0 : source_.floor, 0,
                    std::max(source_.floor, whole / busy_.requests)};
        }
        if (keeps_to_the_clock()) return with_deferred_work();
        return source_.cycle_mean ? attribute_prompted(source_, busy_) : shared_with_a_timer();
    }

    [[nodiscard]] double idle_rate() const { return in_rest_.count / rest_.seconds; }
    [[nodiscard]] double longer() const { return busy_.seconds / light_.seconds; }

    /// A timer so quick that it gives each request a floor.
    [[nodiscard]] bool may_be_in_every_request() const {
        const double each = busy_.seconds / busy_.requests;
        const bool comes_often =
            in_rest_.occasions >= 0.9 * rest_.readings || in_rest_.occasions * each >= rest_.seconds / 2;
        const bool fills_the_gaps =
            in_light_.count >= idle_rate() * (light_.seconds - light_.requests * each) / 4;
        return source_.floor > 0 && comes_often && fills_the_gaps && idle_rate() * each >= source_.floor / 2;
    }

    /// The requests cause all of it, though not all is done before their replies.
    [[nodiscard]] bool is_proportional() const {
        const double each = many_.count / busy_.requests;
        const bool paces_differ = (light_.seconds + rest_.seconds) / light_.requests >=
                                  2 * (busy_.seconds + rest_.seconds) / busy_.requests;
        return paces_differ && each >= negligible_excess &&
               std::abs(few_.count / light_.requests - each) <= each / 4;
    }

    /// It came no more often among many requests than among few. A slow timer may have missed the light
    /// spell.
    [[nodiscard]] bool keeps_to_the_clock() const {
        const double by_the_rest = std::min(in_rest_.occasions * light_.seconds / rest_.seconds, 1.0);
        return in_busy_.occasions <= 2 * std::max<double>(in_light_.occasions, by_the_rest) * longer() + 2 ||
               std::abs(in_busy_.count) <= 2 * std::abs(in_light_.count) * longer();
    }

    /// A timer does so much each time, and perhaps so much more for each request since the last time. The two
    /// spells give both amounts.
    [[nodiscard]] Attribution with_deferred_work() const {
        Attribution part = exactly(source_.floor);
        const double determinant =
            1.0 * busy_.requests * few_.occasions - 1.0 * light_.requests * many_.occasions;
        if (determinant <= 0) return part;
        const double each = (many_.count * few_.occasions - few_.count * many_.occasions) / determinant;
        if (each < 0.5) return part;
        const bool each_time_was_seen = in_rest_.occasions < rest_.readings / 2;
        const bool is_whole = each_time_was_seen && std::abs(each - std::round(each)) < 0.01;
        const bool is_plain = many_.count > 2.5 * few_.count * std::max(longer(), 1.0);
        if (is_whole || is_plain) {
            part = exactly(source_.floor + (is_whole ? std::round(each) : each));
            part.deferred = true;
        } else if (each_time_was_seen) {
            part.at_most += each;
        }
        return part;
    }

    /// Requests and a timer both cause it, and neither regularly.
    [[nodiscard]] Attribution shared_with_a_timer() const {
        const double most = std::max(0.0, in_busy_.count / busy_.requests);
        const double more_requests = std::max(1.0, busy_.requests - light_.requests * longer());
        const double each = (in_busy_.count - in_light_.count * longer()) / more_requests;
        return {source_.floor + std::clamp(each, 0.0, most), source_.floor, source_.floor + most};
    }

    const Source& source_;
    Spell busy_;
    Spell light_;
    Spell rest_;
    Excess in_busy_;
    Excess in_light_;
    Excess in_rest_;
    Excess many_;  ///< In the busy spell and its rest.
    Excess few_;   ///< In the light spell and its rest.
};

}  // namespace

std::vector<Attribution> attribute(const std::vector<Source>& sources, const Spells& spells) {
    const Spell& busy = spells.at(SpellName::busy);
    double strays = 0;
    for (const Source& source : sources) strays += source.unprompted ? 0 : stray_excess(source, busy);
    std::vector<Attribution> parts;
    for (const Source& source : sources) {
        Attribution& part = parts.emplace_back(exactly(source.floor));
        if (source.unprompted && spells.contains(SpellName::light)) {
            part = TwoPaces{source, spells}.attribute();
        } else if (stray_excess(source, busy) == 0 || strays >= 2 * negligible_excess) {
            part = attribute_prompted(source, busy);
        }
        if (goes_by_scheduling(source.name) && !source.cycle_mean)
            part.at_least = std::min(part.at_least, source.floor);
    }
    return parts;
}

bool is_rare_and_large(const Source& source, const Spell& busy) {
    const Excess excess = excess_in(source, SpellName::busy);
    return excess.occasions < occasions_that_recur && excess.count / busy.requests >= negligible_excess;
}

bool goes_by_scheduling(std::string_view syscall) {
    return syscall.starts_with("futex") || syscall == "sched_yield";
}

}  // namespace layerbench
