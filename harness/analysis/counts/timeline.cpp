#include "harness/analysis/counts/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace layerbench {
namespace {

constexpr std::size_t most_occasions_in_a_cycle = 12;

/// The mean of counts that repeat exactly, seen more than twice over.
std::optional<double> mean_of_cycle(const std::vector<double>& counts, double floor) {
    std::vector<std::ptrdiff_t> unusual;
    for (std::ptrdiff_t i = 0; i < std::ssize(counts); ++i) {
        if (counts[i] != floor) unusual.push_back(i);
    }
    for (std::size_t each = 1; each <= most_occasions_in_a_cycle && 2 * each < unusual.size(); ++each) {
        const std::ptrdiff_t period = unusual[each] - unusual[0];
        if (std::equal(counts.begin() + period, counts.end(), counts.begin()))
            return std::accumulate(counts.begin(), counts.begin() + period, 0.0) /
                   static_cast<double>(period);
    }
    return std::nullopt;
}

double lowest_tenth(std::vector<double> counts) {
    const auto at = counts.begin() + std::ssize(counts) / 10;
    std::ranges::nth_element(counts, at);
    return *at;
}

/// What a large job does each time, if most readings that found anything found just that. Otherwise zero.
double size_of_job(std::vector<double> excess) {
    constexpr double least_size = 50;  // A smaller one could be a few requests' own work.
    std::erase(excess, 0);
    if (excess.empty()) return 0;
    const auto middle = excess.begin() + std::ssize(excess) / 2;
    std::ranges::nth_element(excess, middle);
    return *middle >= least_size && 2 * std::ranges::count(excess, *middle) > std::ssize(excess) ? *middle
                                                                                                 : 0;
}

/// How often the source ran for each reading. On a busy host, a reading may fall into the middle of a job, or
/// come so late that it holds several. A job that was cut in two is moved to its first reading.
std::vector<unsigned> count_occasions(std::vector<double>& excess) {
    constexpr double most_jobs_in_a_reading = 4;
    const double job = size_of_job(excess);
    const auto is_whole_jobs = [&](double amount) {
        return job > 0 && amount > 0 && amount <= most_jobs_in_a_reading * job && std::fmod(amount, job) == 0;
    };
    std::vector<unsigned> occasions(excess.size());
    for (std::size_t i = 0; i < excess.size(); ++i) {
        if (excess[i] == 0) continue;
        if (i + 1 < excess.size() && !is_whole_jobs(excess[i]) && is_whole_jobs(excess[i] + excess[i + 1]))
            excess[i] += std::exchange(excess[i + 1], 0);
        occasions[i] = is_whole_jobs(excess[i]) ? static_cast<unsigned>(excess[i] / job) : 1;
    }
    return occasions;
}

}  // namespace

void Timeline::add(SpellName spell, bool with_request, double seconds, SourceTotals totals) {
    last_.resize(totals.size());
    rises_.resize(totals.size());
    for (std::size_t source = 0; source < totals.size(); ++source) {
        const EventTotal& now = totals[source];
        const EventTotal& before = last_[source];
        if (now.count != before.count)
            rises_[source].push_back({steps_.size(), {now.count - before.count, now.bytes - before.bytes}});
    }
    last_ = std::move(totals);
    Spell& so_far = spells_[spell];
    steps_.push_back({spell, with_request, so_far.requests});
    so_far = {so_far.requests + (with_request ? 1 : 0), so_far.seconds + seconds, so_far.readings + 1};
}

std::map<std::size_t, Source> Timeline::sources() const {
    std::map<std::size_t, Source> sources;
    for (std::size_t source = 0; source < rises_.size(); ++source) {
        if (!rises_[source].empty()) sources[source] = summarize(rises_[source]);
    }
    return sources;
}

Source Timeline::summarize(const std::vector<Rise>& rises) const {
    Source source{.thirds = {0, 0, 0}};
    std::vector<double> busy(spells_.at(SpellName::busy).requests);
    std::vector<double> by_step(steps_.size());
    EventTotal all;
    for (const auto& [index, by] : rises) {
        const Step& step = steps_[index];
        by_step[index] = static_cast<double>(by.count);
        all = {all.count + by.count, all.bytes + by.bytes};
        source.unprompted = source.unprompted || !step.with_request;
        if (step.spell != SpellName::busy) continue;
        busy[step.requests_before] = by_step[index];
        source.thirds[std::size_t{3} * step.requests_before / busy.size()] += by_step[index];
    }
    source.bytes_each = static_cast<double>(all.bytes) / static_cast<double>(all.count);
    source.floor = lowest_tenth(busy);
    source.cycle_mean = mean_of_cycle(busy, source.floor);
    for (std::size_t index = 0; index < steps_.size(); ++index)
        by_step[index] -= steps_[index].with_request ? source.floor : 0;
    const std::vector<unsigned> occasions = count_occasions(by_step);
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        if (occasions[index] == 0) continue;
        Excess& excess = source.excess[steps_[index].spell];
        excess = {excess.count + by_step[index], excess.occasions + occasions[index]};
    }
    return source;
}

}  // namespace layerbench
