#include "loadgen/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "loadgen/variable.hpp"

namespace layerbench::loadgen {

Burst Burst::share(std::size_t parts, std::size_t index) const {
    Burst part = *this;
    if (seed) part.seed = seed_for(*seed, index);
    if (arrival_seed) part.arrival_seed = seed_for(*arrival_seed, index);
    if (rate) {
        const double due = std::max(0.0, std::ceil(*rate * seconds(time) - phase - 1e-6));
        part.requests = std::min(requests, static_cast<std::uint64_t>(due));
        part.rate = *rate / static_cast<double>(parts);
        part.phase = (static_cast<double>(index) + phase) / static_cast<double>(parts);
    }
    part.requests = share_of(part.requests, parts, index);
    return part;
}

Schedule::Schedule(const Burst& burst, Clock::time_point start)
    : burst_{burst}, start_{start}, end_{start + burst.time}, last_{end_}, due_{start} {
    if (!burst.rate || burst.requests == 0) return;
    last_ = start +
            from_seconds(std::min(seconds(burst.time), static_cast<double>(burst.requests) / *burst.rate));
    find_due();
}

void Schedule::find_due() {
    if (!burst_.arrival_seed) {
        due_ = start_ + from_seconds((static_cast<double>(sent_) + burst_.phase) / *burst_.rate);
        return;
    }
    // Given their number, Poisson arrivals are uniform. This draws the earliest of those that remain.
    const double uniform = static_cast<double>((seed_for(*burst_.arrival_seed, sent_) >> 11) + 1) * 0x1p-53;
    due_ +=
        from_seconds(seconds(last_ - due_) * -std::expm1(std::log(uniform) / static_cast<double>(unsent())));
}

void Absences::record(Duration absence, Histogram& lateness) {
    owed_ += rate_ * seconds(absence);
    const double whole = std::floor(owed_);
    owed_ -= whole;
    lateness.record_spread(0s, absence, static_cast<std::uint64_t>(whole));
}

}  // namespace layerbench::loadgen
