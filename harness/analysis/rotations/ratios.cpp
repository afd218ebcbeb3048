#include "harness/analysis/rotations/ratios.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

struct SideTotals {
    double requests = 0;
    double wall_ns = 0;
    double client_bound_ns = 0;
    std::optional<double> cpu_ns = 0;
    std::optional<double> dependency_cpu_ns;

    void add(std::uint64_t more_requests, std::optional<double> more_cpu_ns) {
        requests += static_cast<double>(more_requests);
        cpu_ns = cpu_ns && more_cpu_ns ? std::optional{*cpu_ns + *more_cpu_ns} : std::nullopt;
    }

    [[nodiscard]] bool kept_several_cpus_busy() const { return cpu_ns > 1.1 * wall_ns; }

    [[nodiscard]] std::optional<double> value(Metric metric) const {
        if (requests == 0) return std::nullopt;
        if (metric == Metric::requests_per_second) return requests / wall_ns * 1e9;
        const auto others_ns = metric == Metric::total_cpu_ns_per_request ? dependency_cpu_ns : 0;
        return cpu_ns && others_ns ? std::optional{(*cpu_ns + *others_ns) / requests} : std::nullopt;
    }
};

SideTotals totals_of(std::span<const Slice> slices, Side side) {
    SideTotals totals;
    for (const Slice& slice : slices) {
        if (slice.side != side) continue;
        totals.add(slice.requests, slice.cpu_ns);
        for (const auto& [name, ns] : slice.dependency_cpu_ns)
            totals.dependency_cpu_ns = totals.dependency_cpu_ns.value_or(0) + ns;
        totals.wall_ns += slice.wall_ns;
        if (slice.client_bound) totals.client_bound_ns += slice.wall_ns;
    }
    return totals;
}

bool is_from_slices(Metric metric) {
    return metric == Metric::cpu_ns_per_request || metric == Metric::requests_per_second ||
           metric == Metric::total_cpu_ns_per_request;
}

std::optional<double> value_in(const Pair& pair, Side side, Metric metric) {
    if (is_from_slices(metric)) return totals_of(pair.slices, side).value(metric);
    const PairSide& own = side == Side::base ? pair.base : pair.head;
    if (metric == Metric::unloaded_latency_p50_us) return own.unloaded_p50_us;
    if (metric == Metric::latency_p50_us) return own.p50_us;
    if (metric == Metric::latency_p99_us) return own.p99_us;
    return reading_of(own.readings, metric);
}

std::optional<double> log_ratio(std::optional<double> head, std::optional<double> base) {
    return head > 0 && base > 0 ? std::optional{std::log(*head / *base)} : std::nullopt;
}

/// Within the volleys alone. A timer also runs while the other servers have theirs, and counting that would
/// charge it several times over.
std::optional<double> cpu_per_request_in(std::span<const Volleys> spells, Side side) {
    double requests = 0;
    double volleys = 0;
    double read = 0;
    double cpu_ns = 0;
    for (const Volleys& spell : spells) {
        if (spell.side != side) continue;
        requests += static_cast<double>(spell.requests);
        for (const auto& run : spell.runs_cpu_ns) {
            for (const std::optional<double> own : run) {
                ++volleys;
                read += own ? 1 : 0;
                cpu_ns += own.value_or(0);
            }
        }
    }
    return read > 0 && requests > 0 ? std::optional{cpu_ns / read * volleys / requests} : std::nullopt;
}

std::optional<double> cpu_over_all_load(std::span<const Slice> slices, std::span<const Volleys> spells,
                                        Side side) {
    SideTotals totals = totals_of(slices, side);
    for (const Slice& slice : slices) {
        if (slice.side == side) totals.add(slice.lead_in_requests, slice.lead_in_cpu_ns);
    }
    for (const Volleys& spell : spells) {
        if (spell.side == side) totals.add(spell.requests, spell.cpu_ns);
    }
    return totals.value(Metric::cpu_ns_per_request);
}

double usual(const std::vector<double>& logs) {
    return logs.size() < 10 ? median(logs) : trimmed_mean(logs, Trim::tenth).centre;
}

/// Each of head's volleys is held against the one at the same place in base's neighbouring run.
std::optional<VolleyRatio> volley_ratio(std::span<const Volleys> spells) {
    std::vector<double> all;
    std::vector<double> first;
    std::vector<double> last;
    for (std::size_t i = 0; i + 1 < spells.size(); i += 2) {
        const bool base_leads = spells[i].side == Side::base;
        const auto& base = spells[base_leads ? i : i + 1].runs_cpu_ns;
        const auto& head = spells[base_leads ? i + 1 : i].runs_cpu_ns;
        for (std::size_t run = 0; run < std::min(base.size(), head.size()); ++run) {
            const std::size_t length = std::min(base[run].size(), head[run].size());
            for (std::size_t place = 0; place < length; ++place) {
                const auto log = log_ratio(head[run][place], base[run][place]);
                if (!log) continue;
                all.push_back(*log);
                if (place == 0) first.push_back(*log);
                if (place + 1 == length) last.push_back(*log);
            }
        }
    }
    const auto total =
        log_ratio(cpu_per_request_in(spells, Side::head), cpu_per_request_in(spells, Side::base));
    if (!total || first.empty() || last.empty()) return std::nullopt;
    return VolleyRatio{
        {usual(all), *total}, usual(first) - usual(last), trimmed_mean(all, Trim::tenth).standard_error};
}

/// Of the server's CPU time and its dependencies' together. Those are read once for each run of volleys.
std::optional<LogRatio> total_cpu_ratio(std::span<const Volleys> spells) {
    const auto whole = [](const Volleys& spell, std::size_t run) {
        std::optional<double> sum = spell.runs_dependency_cpu_ns[run];
        for (const std::optional<double> own : spell.runs_cpu_ns.at(run))
            sum = sum && own ? std::optional{*sum + *own} : std::nullopt;
        return sum;
    };
    std::vector<double> logs;
    double base_ns = 0;
    double head_ns = 0;
    for (std::size_t i = 0; i + 1 < spells.size(); i += 2) {
        const bool base_leads = spells[i].side == Side::base;
        const Volleys& base = spells[base_leads ? i : i + 1];
        const Volleys& head = spells[base_leads ? i + 1 : i];
        for (std::size_t run = 0;
             run < std::min(base.runs_dependency_cpu_ns.size(), head.runs_dependency_cpu_ns.size()); ++run) {
            const auto log = log_ratio(whole(head, run), whole(base, run));
            if (!log) continue;
            logs.push_back(*log);
            base_ns += *whole(base, run);
            head_ns += *whole(head, run);
        }
    }
    return logs.empty() ? std::nullopt : std::optional{LogRatio{usual(logs), std::log(head_ns / base_ns)}};
}

}  // namespace

PairRatios ratios_of(std::span<const Slice> slices, std::span<const Volleys> volleys) {
    const SideTotals base = totals_of(slices, Side::base);
    const SideTotals head = totals_of(slices, Side::head);
    PairRatios ratios{.base_client_bound = base.client_bound_ns > base.wall_ns / 2,
                      .head_client_bound = head.client_bound_ns > head.wall_ns / 2,
                      .ran_in_parallel = base.kept_several_cpus_busy() || head.kept_several_cpus_busy(),
                      .volleys = volley_ratio(volleys),
                      .all_cpu = log_ratio(cpu_over_all_load(slices, volleys, Side::head),
                                           cpu_over_all_load(slices, volleys, Side::base))};
    for (const Metric metric :
         {Metric::cpu_ns_per_request, Metric::total_cpu_ns_per_request, Metric::requests_per_second}) {
        const auto total = log_ratio(head.value(metric), base.value(metric));
        std::vector<double> steps;
        for (std::size_t i = 0; i + 1 < slices.size(); i += 2) {
            const auto value = [&](Side side) { return totals_of(slices.subspan(i, 2), side).value(metric); };
            if (const auto step = log_ratio(value(Side::head), value(Side::base))) steps.push_back(*step);
        }
        if (total && !steps.empty()) ratios[metric] = LogRatio{median(steps), *total};
    }
    if (const auto in_volleys = total_cpu_ratio(volleys))
        ratios[Metric::total_cpu_ns_per_request] = in_volleys;
    return ratios;
}

PairRatios ratios_of(const Pair& pair) {
    PairRatios ratios = ratios_of(pair.slices, pair.volleys);
    for (const Metric metric : paired_metrics()) {
        if (is_from_slices(metric)) continue;
        const auto log = log_ratio(value_in(pair, Side::head, metric), value_in(pair, Side::base, metric));
        if (log) ratios[metric] = LogRatio{*log, *log};
    }
    // In a mix, a slice or a volley that is out of the ordinary is one that holds a rare route.
    if (pair.base.routes.size() > 1) {
        for (std::optional<LogRatio>& log : ratios.logs) {
            if (log) log->typical = log->total;
        }
        if (ratios.volleys) ratios.volleys->typical = ratios.volleys->total;
    }
    return ratios;
}

std::vector<PairRatios> ratios_of(const std::vector<Pair>& pairs) {
    std::vector<PairRatios> ratios;
    ratios.reserve(pairs.size());
    for (const Pair& pair : pairs) ratios.push_back(ratios_of(pair));
    return ratios;
}

std::vector<double> values_of(const std::vector<Pair>& pairs, Side side, Metric metric) {
    std::vector<double> values;
    for (const Pair& pair : pairs) {
        if (const auto value = value_in(pair, side, metric)) values.push_back(*value);
    }
    return values;
}

std::vector<double> cpu_in_volleys(const std::vector<Pair>& pairs, Side side) {
    std::vector<double> values;
    for (const Pair& pair : pairs) {
        if (const auto value = cpu_per_request_in(pair.volleys, side)) values.push_back(*value);
    }
    return values;
}

std::map<std::string, double> dependency_cpu_per_request(const std::vector<Pair>& pairs, Side side) {
    std::map<std::string, double> cpu;
    double requests = 0;
    for (const Pair& pair : pairs) {
        for (const Slice& slice : pair.slices) {
            if (slice.side != side) continue;
            requests += static_cast<double>(slice.requests);
            for (const auto& [name, ns] : slice.dependency_cpu_ns) cpu[name] += ns;
        }
    }
    for (auto& [name, ns] : cpu) ns /= requests;
    return cpu;
}

}  // namespace layerbench
