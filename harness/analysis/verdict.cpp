#include "harness/analysis/verdict.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench {
namespace {

constexpr double proven_share_of_margin = 0.75;

/// A contrast on a log scale on which more is always worse.
struct Badness {
    double estimate;
    double low;
    double high;
    double margin;
};

std::optional<Badness> badness_of(Metric metric, const Contrast& contrast) {
    if (!contrast.low || !contrast.margin) return std::nullopt;
    const double sign = metric == Metric::requests_per_second ? -1 : 1;
    const double one_end = sign * std::log(*contrast.low);
    const double other_end = sign * std::log(*contrast.high);
    return Badness{sign * std::log(*contrast.ratio), std::min(one_end, other_end),
                   std::max(one_end, other_end), std::log1p(*contrast.margin)};
}

Verdict verdict_on(const std::optional<Badness>& b) {
    if (!b) return Verdict::inconclusive;
    if (b->estimate > b->margin && b->low > proven_share_of_margin * b->margin) return Verdict::worse;
    if (b->estimate < -b->margin && b->high < -proven_share_of_margin * b->margin) return Verdict::better;
    return b->low >= -b->margin && b->high <= b->margin ? Verdict::same : Verdict::inconclusive;
}

/// A cost that falls in few slices, such as work put off and done in batches, shows only in the
/// totals. So they must lean the verdict's way, and rule out twice the margin before `same`.
bool totals_allow(Verdict verdict, Metric metric, const Contrast& contrast) {
    if (!contrast.totals_ratio) return true;
    const auto b = badness_of(metric, {.ratio = contrast.totals_ratio,
                                       .low = contrast.totals_low,
                                       .high = contrast.totals_high,
                                       .margin = contrast.margin});
    if (!b) return false;
    if (verdict == Verdict::same) return b->low >= -2 * b->margin && b->high <= 2 * b->margin;
    return (verdict == Verdict::worse ? b->estimate : -b->estimate) > b->margin / 2;
}

/// A side that the generator held back is at least as fast as it looks. So the other side's being
/// slower still stands, and nothing else can be concluded.
bool survives_client_bound(Verdict verdict, const std::vector<PairRatios>& pairs) {
    if (verdict != Verdict::worse && verdict != Verdict::better) return false;
    const auto slower =
        verdict == Verdict::worse ? &PairRatios::head_client_bound : &PairRatios::base_client_bound;
    return std::ranges::count(pairs, true, slower) * 2 < std::ssize(pairs);
}

/// A change that waits can save CPU, so `better` holds off until no voter could yet be worse.
/// `worse` holds off only for a voter that already looks better.
bool could_be_contradicted(const Judgement& judgement) {
    return std::ranges::any_of(judgement.metrics, [&](const auto& entry) {
        const auto b = badness_of(entry.first, entry.second);
        if (entry.second.verdict != Verdict::inconclusive || !b) return false;
        return judgement.verdict == Verdict::better ? b->high > b->margin : b->estimate < -b->margin;
    });
}

Judgement judge_against_limit(Judgement judgement, double limit) {
    Contrast& cpu = judgement.metrics[Metric::cpu_ns_per_request];
    judgement.verdict = !cpu.low             ? Verdict::inconclusive
                        : *cpu.low > limit   ? Verdict::worse
                        : *cpu.high <= limit ? Verdict::same
                                             : Verdict::inconclusive;
    judgement.final = judgement.verdict != Verdict::inconclusive || !cpu.ratio;
    return judgement;
}

}  // namespace

std::map<Metric, double> Rule::margins() const {
    std::map<Metric, double> voters{{Metric::cpu_ns_per_request, cpu_margin}};
    if (cpu_limit) return voters;
    voters[Metric::requests_per_second] = std::max(0.10, cpu_margin);
    voters[Metric::unloaded_latency_p50_us] = std::max(0.15, cpu_margin);
    if (decide_by == Metric::latency_p50_us || decide_by == Metric::latency_p99_us)
        voters[*decide_by] = std::max(0.15, cpu_margin);
    return voters;
}

double Rule::alpha() const {
    return 0.01 / static_cast<double>(margins().size() * comparisons);
}

Judgement judge(const Rule& rule, const std::vector<PairRatios>& pairs, double z) {
    Judgement judgement{.metrics = estimate(pairs, z), .pairs = pairs.size()};
    if (rule.cpu_limit) return judge_against_limit(std::move(judgement), *rule.cpu_limit);
    std::vector<Verdict> votes;
    for (const auto& [metric, margin] : rule.margins()) {
        Contrast& contrast = judgement.metrics[metric];
        if (!contrast.ratio) continue;
        contrast.margin = margin;
        Verdict vote = verdict_on(badness_of(metric, contrast));
        if (!totals_allow(vote, metric, contrast)) vote = Verdict::inconclusive;
        if (contrast.client_bound && !survives_client_bound(vote, pairs)) continue;
        contrast.verdict = vote;
        votes.push_back(vote);
    }
    judgement.verdict = combine(votes);
    if (rule.only_poller &&
        judgement.verdict == (rule.only_poller == Side::head ? Verdict::better : Verdict::worse)) {
        judgement.verdict = Verdict::mixed;
    }
    const auto chosen = rule.decide_by ? judgement.metrics.find(*rule.decide_by) : judgement.metrics.end();
    const Verdict casting =
        chosen == judgement.metrics.end() ? Verdict::same : chosen->second.verdict.value_or(Verdict::same);
    if (judgement.verdict == Verdict::mixed && (casting == Verdict::better || casting == Verdict::worse)) {
        judgement.verdict = casting;
    }
    for (const auto& [metric, contrast] : judgement.metrics) {
        if (contrast.verdict == judgement.verdict && (!judgement.decided_by || metric == rule.decide_by)) {
            judgement.decided_by = metric;
        }
    }
    judgement.final = judgement.verdict != Verdict::inconclusive && casting != Verdict::inconclusive &&
                      (judgement.verdict == Verdict::mixed || !could_be_contradicted(judgement));
    // The other timings' margins are too wide to vouch for a change on their own.
    if (judgement.verdict == Verdict::same && !judgement.metrics[Metric::cpu_ns_per_request].ratio)
        judgement.verdict = Verdict::inconclusive;
    return judgement;
}

Judgement judge_in_sequence(const Rule& rule, const Looks& looks,
                            const std::function<std::optional<PairRatios>()>& next) {
    std::vector<PairRatios> pairs;
    Judgement judgement;
    for (const std::size_t size : looks.at) {
        // When time runs out, the look that was due next is taken early.
        std::optional<PairRatios> pair;
        while (pairs.size() < size && (pair = next())) pairs.push_back(*pair);
        judgement = judge(rule, pairs, looks.z);
        if (judgement.final || !pair) break;
    }
    return judgement;
}

std::optional<double> more_pairs_needed(const Judgement& judgement) {
    if (judgement.verdict != Verdict::inconclusive || judgement.pairs < 5) return std::nullopt;
    double factor = 1;
    for (const auto& [metric, contrast] : judgement.metrics) {
        const auto b = badness_of(metric, contrast);
        if (contrast.verdict != Verdict::inconclusive || !b) continue;
        const double size = std::abs(b->estimate);
        const double room = size > b->margin ? size - proven_share_of_margin * b->margin : b->margin - size;
        factor = std::max(factor, std::pow((b->high - b->low) / 2 / std::max(room, 1e-5), 2));
    }
    return (factor - 1) * static_cast<double>(judgement.pairs);
}

Verdict combine(const std::vector<Verdict>& verdicts) {
    const auto any = [&](Verdict verdict) { return std::ranges::count(verdicts, verdict) > 0; };
    if (any(Verdict::mixed) || (any(Verdict::worse) && any(Verdict::better))) return Verdict::mixed;
    if (any(Verdict::worse)) return Verdict::worse;
    if (any(Verdict::better)) return Verdict::better;
    return verdicts.empty() || any(Verdict::inconclusive) ? Verdict::inconclusive : Verdict::same;
}

}  // namespace layerbench
