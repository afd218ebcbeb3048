#include "harness/analysis/verdict/verdict.hpp"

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

std::optional<Badness> badness_of(Metric metric, const Ratio& ratio, std::optional<double> margin) {
    if (!ratio.interval || !margin) return std::nullopt;
    const double sign = metric->better == Better::bigger ? -1 : 1;
    const double one_end = sign * std::log(ratio.interval->low);
    const double other_end = sign * std::log(ratio.interval->high);
    return Badness{sign * std::log(ratio.value), std::min(one_end, other_end), std::max(one_end, other_end),
                   std::log1p(*margin)};
}

std::optional<Badness> badness_of(Metric metric, const Contrast& contrast) {
    return contrast.paired ? badness_of(metric, *contrast.paired, contrast.margin) : std::nullopt;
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
    if (!contrast.paired->totals) return true;
    const auto b = badness_of(metric, *contrast.paired->totals, contrast.margin);
    if (!b) return false;
    if (verdict == Verdict::same) return b->low >= -2 * b->margin && b->high <= 2 * b->margin;
    return (verdict == Verdict::worse ? b->estimate : -b->estimate) > b->margin / 2;
}

/// A cost that falls in few pairs is trimmed away with the host's noise. So the untrimmed totals must lean
/// the way of `better`. For `same` they must lie within the margin, and rule out twice that.
bool untrimmed_allow(Verdict verdict, Metric metric, const Contrast& contrast) {
    if (!contrast.paired->untrimmed || (verdict != Verdict::same && verdict != Verdict::better)) return true;
    const auto b = badness_of(metric, *contrast.paired->untrimmed, contrast.margin);
    if (!b) return false;
    if (verdict == Verdict::better) return b->estimate < -b->margin / 2;
    return std::abs(b->estimate) <= b->margin && b->low >= -2 * b->margin && b->high <= 2 * b->margin;
}

/// Sustained load must bear out what volleys say. It is noisier, so it need only lean the verdict's way, and
/// for `same` lie near the margin and rule out three times that.
bool sustained_allows(Verdict verdict, Metric metric, const Contrast& contrast) {
    if (!contrast.paired->is_from_volleys()) return true;
    const auto b = badness_of(metric, contrast.paired->readings->sustained, contrast.margin);
    if (!b) return false;
    if (verdict != Verdict::same)
        return (verdict == Verdict::worse ? b->estimate : -b->estimate) > b->margin / 2;
    return std::abs(b->estimate) <= 1.5 * b->margin && b->low >= -3 * b->margin && b->high <= 3 * b->margin;
}

/// Whether a verdict may stand without more pairs, whatever the timings' votes say.
bool has_seen_enough(const Judgement& judgement, const Voting& voting) {
    if (judgement.readings_if(VolleyCheck::unsure)) return false;
    return judgement.pairs >= voting.pairs_for_rare_costs || judgement.verdict == Verdict::worse ||
           judgement.verdict == Verdict::mixed;
}

/// A side that the generator held back is at least as fast as it looks. So the other side's being
/// slower still stands, and nothing else can be concluded.
bool survives_client_bound(Verdict verdict, const std::vector<PairRatios>& pairs) {
    if (verdict != Verdict::worse && verdict != Verdict::better) return false;
    const auto slower =
        verdict == Verdict::worse ? &PairRatios::head_client_bound : &PairRatios::base_client_bound;
    return std::ranges::count(pairs, true, slower) * 2 < std::ssize(pairs);
}

bool untrimmed_is_worse(Metric metric, const Contrast& contrast) {
    const auto b = contrast.paired->untrimmed
                       ? badness_of(metric, *contrast.paired->untrimmed, contrast.margin)
                       : std::nullopt;
    return b && b->estimate > b->margin;
}

/// A change that waits can save CPU, so `better` holds off until no voter could yet be worse.
/// `worse` holds off only for a voter that already looks better.
bool could_be_contradicted(const Judgement& judgement) {
    return std::ranges::any_of(judgement.metrics, [&](const auto& entry) {
        const auto b = badness_of(entry.first, entry.second);
        if (entry.second.verdict != Verdict::inconclusive) return false;
        if (judgement.verdict != Verdict::better) return b && b->estimate < -b->margin;
        return !b || b->high > b->margin || untrimmed_is_worse(entry.first, entry.second);
    });
}

/// Whether `worse` could stand without more pairs, if something other than these timings proved it.
bool would_be_final_if_worse(Judgement judgement, const Voting& voting) {
    const auto is_better = [](const auto& entry) { return entry.second.verdict == Verdict::better; };
    // A count or a check that is to decide needs the timings' own verdict.
    if (voting.decide_by && !voting.decide_by->is_timing()) return false;
    judgement.verdict = Verdict::worse;
    return std::ranges::none_of(judgement.metrics, is_better) && !could_be_contradicted(judgement) &&
           casting_vote(judgement.metrics, voting.decide_by) != Verdict::inconclusive &&
           has_seen_enough(judgement, voting);
}

Judgement judge_against_limits(Judgement judgement, const Voting& voting) {
    std::vector<Verdict> votes;
    judgement.final = true;
    for (const auto& [metric, limit] : voting.limits) {
        const Contrast& contrast = judgement.metrics.at(metric);
        votes.push_back(verdict_against_limit(contrast, limit));
        if (votes.back() == Verdict::inconclusive && contrast.paired) judgement.final = false;
    }
    judgement.verdict = combine(votes);
    judgement.final = judgement.final && has_seen_enough(judgement, voting);
    return judgement;
}

}  // namespace

Verdict verdict_on_ratio(Metric metric, const Ratio& ratio, double margin) {
    return verdict_on(badness_of(metric, ratio, margin));
}

std::map<Metric, double> Voting::margins() const {
    std::map<Metric, double> voters;
    for (const Metric metric : paired_metrics()) {
        if (std::ranges::count(ignored, metric) > 0 || (metric->needs_dependencies && !with_dependencies))
            continue;
        if (metric->votes == Votes::always || (metric->votes == Votes::when_chosen && metric == decide_by))
            voters[metric] = std::max(metric->margin, cpu_margin);
    }
    return voters;
}

double Voting::alpha() const {
    const std::size_t voters = limits.empty() ? margins().size() : limits.size();
    return 0.01 / static_cast<double>(std::max<std::size_t>(voters, 1) * comparisons);
}

std::optional<Voting> voting_for(const Rule& rule, const ServerSamples& base, const ServerSamples& head) {
    Voting voting{rule.cpu_margin, rule.decide_by, rule.comparisons};
    voting.ignored = rule.ignored;
    voting.with_dependencies = rule.with_dependencies;
    if (base.busy_polls != head.busy_polls) voting.only_poller = head.busy_polls ? Side::head : Side::base;
    if (rule.question == Question::verdict) return voting;
    if (!rule.budgets.contains(head.name)) return std::nullopt;
    for (const auto& [metric, budget] : rule.budgets.at(head.name).metrics) {
        if (metric.is_timing()) voting.limits[metric] = budget.amount;
    }
    return voting.limits.empty() ? std::nullopt : std::optional{voting};
}

std::optional<TwoReadings> Judgement::readings_if(VolleyCheck check) const {
    const auto cpu = metrics.find(Metric::cpu_ns_per_request);
    const auto readings =
        cpu != metrics.end() && cpu->second.paired ? cpu->second.paired->readings : std::nullopt;
    return readings && readings->check == check ? readings : std::nullopt;
}

Judgement judge(const Voting& voting, const std::vector<PairRatios>& pairs, double z) {
    Judgement judgement{{}, estimate(pairs, z, voting.cpu_margin), pairs.size()};
    if (auto& cpu = judgement.metrics[Metric::cpu_ns_per_request].paired)
        cpu->untrimmed = untrimmed_cpu(pairs, voting.more_totals, z);
    if (!voting.limits.empty()) return judge_against_limits(std::move(judgement), voting);
    std::vector<Verdict> votes;
    for (const auto& [metric, margin] : voting.margins()) {
        Contrast& contrast = judgement.metrics[metric];
        if (!contrast.paired) continue;
        contrast.margin = margin;
        Verdict vote = verdict_on(badness_of(metric, contrast));
        if (!totals_allow(vote, metric, contrast) || !untrimmed_allow(vote, metric, contrast) ||
            !sustained_allows(vote, metric, contrast))
            vote = Verdict::inconclusive;
        const auto b = badness_of(metric, contrast);
        const bool looks_worse = vote == Verdict::inconclusive && b && b->estimate > b->margin;
        if (contrast.client_bound && !survives_client_bound(looks_worse ? Verdict::worse : vote, pairs))
            continue;
        contrast.verdict = vote;
        votes.push_back(vote);
    }
    judgement.verdict = combine(votes);
    if (voting.only_poller &&
        judgement.verdict == (voting.only_poller == Side::head ? Verdict::better : Verdict::worse)) {
        judgement.verdict = Verdict::mixed;
    }
    const Verdict casting = casting_vote(judgement.metrics, voting.decide_by);
    judgement.verdict = settle_mixed(judgement, judgement.metrics, voting.decide_by).verdict;
    // A user who says which metric decides has accepted that another may be worse.
    if (judgement.verdict == Verdict::better && casting != Verdict::better &&
        could_be_contradicted(judgement))
        judgement.verdict = Verdict::inconclusive;
    for (const auto& [metric, contrast] : judgement.metrics) {
        if (contrast.verdict == judgement.verdict && (!judgement.decided_by || metric == voting.decide_by)) {
            judgement.decided_by = metric;
        }
    }
    judgement.final = judgement.verdict != Verdict::inconclusive && casting != Verdict::inconclusive &&
                      (judgement.verdict == Verdict::mixed || !could_be_contradicted(judgement)) &&
                      has_seen_enough(judgement, voting);
    // The other timings' margins are too wide to vouch for a change on their own.
    if (judgement.verdict == Verdict::same && !judgement.metrics[Metric::cpu_ns_per_request].paired)
        judgement.verdict = Verdict::inconclusive;
    return judgement;
}

Judgement judge_in_sequence(const Voting& voting, const Checkpoints& checkpoints,
                            const std::function<std::optional<PairRatios>()>& next,
                            const std::function<bool()>& has_worse_route) {
    std::vector<PairRatios> pairs;
    Judgement judgement;
    for (const std::size_t size : checkpoints.at) {
        // When time runs out, the checkpoint that was due next is taken early.
        std::optional<PairRatios> pair;
        while (pairs.size() < size && (pair = next())) pairs.push_back(*pair);
        judgement = judge(voting, pairs, checkpoints.z);
        if (!judgement.final && has_worse_route && would_be_final_if_worse(judgement, voting))
            judgement.final = has_worse_route();
        if (judgement.final || !pair || judgement.readings_if(VolleyCheck::overruled)) break;
    }
    return judgement;
}

Decision decide_with_counts(Decision by_timings, const Contrasts& contrasts,
                            std::optional<Metric> decide_by) {
    std::vector<Verdict> votes;
    std::optional<Metric> first_change;
    for (const auto& [metric, contrast] : contrasts) {
        if (!metric.is_count() || !contrast.verdict || contrast.verdict == Verdict::same) continue;
        votes.push_back(*contrast.verdict);
        if (!first_change) first_change = metric;
    }
    const Decision decision = by_timings.verdict == Verdict::same && first_change
                                  ? Decision{combine(votes), first_change}
                                  : by_timings;
    return settle_mixed(decision, contrasts, decide_by);
}

Verdict casting_vote(const Contrasts& contrasts, std::optional<Metric> decide_by) {
    if (!decide_by || !contrasts.contains(*decide_by)) return Verdict::same;
    return contrasts.at(*decide_by).verdict.value_or(Verdict::same);
}

Decision settle_mixed(Decision decision, const Contrasts& contrasts, std::optional<Metric> decide_by) {
    const Verdict casting = casting_vote(contrasts, decide_by);
    const bool takes_a_side = casting == Verdict::better || casting == Verdict::worse;
    return decision.verdict == Verdict::mixed && takes_a_side ? Decision{casting, decide_by} : decision;
}

Verdict verdict_against_limit(const Contrast& contrast, double limit) {
    const auto interval = contrast.interval();
    if (!interval) return Verdict::inconclusive;
    const auto& readings = contrast.paired->readings;
    if (interval->low > limit) {
        // As for `worse` in a comparison, sustained load must at least lean the same way.
        const bool shows_nothing =
            readings && readings->sustained.value <= std::min(limit, 1 + default_margin / 2);
        return shows_nothing ? Verdict::inconclusive : Verdict::worse;
    }
    if (interval->high > limit) return Verdict::inconclusive;
    const auto& untrimmed = contrast.paired->untrimmed;
    const bool agree = !untrimmed || (untrimmed->value <= limit && untrimmed->interval &&
                                      untrimmed->interval->high <= limit * (1 + default_margin));
    const bool sustained_agrees = !readings || readings->sustained.value <= limit * (1 + default_margin);
    return agree && sustained_agrees ? Verdict::same : Verdict::inconclusive;
}

bool hides_rare_cost(const Contrast& contrast, double margin) {
    return contrast.paired && contrast.paired->untrimmed &&
           std::abs(std::log(contrast.paired->untrimmed->value / contrast.paired->value)) >
               std::log1p(margin);
}

bool is_muffled_by_generator(const Contrasts& contrasts, double leeway) {
    const auto& cpu = contrasts.at(Metric::cpu_ns_per_request).paired;
    if (!cpu || !cpu->untrimmed || !cpu->readings || cpu->readings->check != VolleyCheck::agrees ||
        !contrasts.at(Metric::requests_per_second).client_bound)
        return false;
    const double volleys = std::log(cpu->value);
    const double sustained = std::log(cpu->readings->sustained.value);
    const double all_load = std::log(cpu->untrimmed->value);
    return std::abs(volleys) - std::abs(sustained) > leeway &&
           all_load > std::min(volleys, sustained) - leeway &&
           all_load < std::max(volleys, sustained) + leeway;
}

bool is_held_up_by_generator(const Contrasts& contrasts) {
    const Metric metric = Metric::cpu_ns_per_request;
    if (!contrasts.contains(metric) || contrasts.at(metric).verdict != Verdict::inconclusive) return false;
    const Contrast& cpu = contrasts.at(metric);
    const Verdict by_volleys = verdict_on(badness_of(metric, cpu));
    return (by_volleys == Verdict::worse || by_volleys == Verdict::better) &&
           !sustained_allows(by_volleys, metric, cpu) && is_muffled_by_generator(contrasts, *cpu.margin);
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
        for (const auto& check : {contrast.paired->totals, contrast.paired->untrimmed}) {
            const auto c = check ? badness_of(metric, *check, contrast.margin) : std::nullopt;
            if (!c || size > b->margin) continue;
            const double left = std::max(2 * c->margin - std::abs(c->estimate), c->margin);
            factor = std::max(factor, std::pow((c->high - c->low) / 2 / left, 2));
        }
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
