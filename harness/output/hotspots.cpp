#include "harness/output/hotspots.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/profile/cost_changes.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/own_costs.hpp"
#include "probe/text.hpp"

namespace layerbench {
namespace {

constexpr std::size_t functions_listed = 12;
constexpr std::uint64_t fewest_for_headline = 10;

std::string whole_ns(double ns) {
    return ns > 0 && ns < 0.5 ? "<1" : format_count(std::round(ns));
}
std::string signed_ns(double ns) {
    return format_difference(std::round(ns));
}

double user_ns(const Hotspots& hotspots) {
    double sum = 0;
    for (const Bucket& bucket : hotspots.buckets) sum += bucket.ns_per_request;
    return sum;
}

std::string function_title(const HotFunction& function) {
    return probe::printable(function.name.empty() ? "(no symbol, in " + function.module + ")"
                                                  : function.name);
}

const Bucket* bucket_named(const ServerResult* server, const std::string& name) {
    if (server == nullptr || !server->hotspots) return nullptr;
    const Hotspots& hotspots = *server->hotspots;
    if (name == kernel_bucket) return hotspots.kernel ? &*hotspots.kernel : nullptr;
    const auto found = std::ranges::find(hotspots.buckets, name, &Bucket::name);
    return found == hotspots.buckets.end() ? nullptr : &*found;
}

std::string direction_of(const BucketChange& change) {
    return change.low > 0 ? "grew" : change.high && *change.high < 0 ? "shrank" : "";
}

std::string describe_dearest(const OwnCost& cost) {
    const OwnLine& line = cost.lines.front();
    if (line.per_request >= 0.85 * cost.per_request) return describe_place(cost.function, line);
    return fmt::format("{}, {:.0f}% of that at {}", cost.function, 100 * line.per_request / cost.per_request,
                       describe_line(line));
}

/// The first line for an application: its own dearest function, or the one that changed most. Empty where
/// none stands out.
std::string own_headline(const Run& run) {
    if (run.servers.size() > 1) {
        const std::vector<Row> rows = own_change_rows(run, CostBasis::cpu);
        return rows.size() < 2 ? ""
                               : fmt::format("Of your functions, {} changed most: {} a request.\n",
                                             rows[1][0], rows[1][3]);
    }
    const OwnCosts* costs = own_costs_of(run.servers.back(), CostBasis::cpu);
    if (costs == nullptr || costs->functions.empty()) return {};
    const OwnCost& top = costs->functions.front();
    if (top.per_request < 0.05 * costs->total_per_request || top.samples < fewest_for_headline ||
        top.lines.empty())
        return {};
    return fmt::format("{:.0f}% of the CPU goes to {}.\n", 100 * top.per_request / costs->total_per_request,
                       describe_dearest(top));
}

std::string waiting_headline(const OwnCosts& waits) {
    if (!waits.unavailable.empty()) return "The waits are unavailable: " + waits.unavailable + ".";
    if (waits.functions.empty() || waits.functions.front().lines.empty() || waits.total_per_request < 1000)
        return "No thread blocks while it serves a request.";
    const OwnCost& top = waits.functions.front();
    return fmt::format("For each request, threads wait {} ({}) in {}.", format_time(top.per_request),
                       top.kind, describe_dearest(top));
}

/// For base and head.
std::string own_changes(const Run& run, CostBasis basis) {
    const std::vector<Row> rows = own_change_rows(run, basis);
    return rows.size() > 1 ? format_table(rows, "lrrrl") + "\n" : "";
}

std::string heading_of(const Run& run) {
    std::string text = fmt::format("{} · {} × {:g} s\n", describe_load(run.conditions),
                                   run.conditions.repeats, run.conditions.duration_s);
    for (const ServerResult& server : run.servers) text += server.name + ": " + server.command + "\n";
    return text + "\n";
}

std::string render_waits(const Result& result, const Run& run, const OwnCosts& waits) {
    std::string text =
        waiting_headline(waits) + "\n\n" + heading_of(run) + own_changes(run, CostBasis::waiting);
    if (!waits.functions.empty())
        text += format_table(own_cost_rows(waits, CostBasis::waiting), "rlll") + "\n";
    if (waits.unavailable.empty())
        text +=
            "Only a wait that blocks a thread counts. An idle thread is not waiting, "
            "and an asynchronous wait does not show.\n";
    return text + Footnotes{result, run}.text();
}

std::string next_target(const Hotspots& hotspots) {
    if (hotspots.buckets.empty()) return "No sample fell in user space.";
    const Bucket& top = hotspots.buckets.front();
    std::string text =
        fmt::format("Dearest bucket: {}, at {} ns a request", top.name, whole_ns(top.ns_per_request));
    if (hotspots.kernel) {
        text += fmt::format(
            ". Removing all of it would save {} of the CPU",
            format_share(top.ns_per_request / (user_ns(hotspots) + hotspots.kernel->ns_per_request)));
    }
    return text + "." + (top.advice.empty() ? "" : "\n" + top.advice);
}

std::string bucket_conclusion(const Run& run) {
    if (!run.servers.back().hotspots) return {};
    const Hotspots& hotspots = *run.servers.back().hotspots;
    if (!hotspots.unavailable.empty()) return describe_profile(hotspots);
    if (run.comparisons.empty()) return next_target(hotspots);

    const BucketChange* largest = nullptr;
    for (const BucketChange& change : run.comparisons.front().bucket_changes) {
        if (!change.low)
            return "One round gives no interval, so no change is shown to be real. Use more --repeats.";
        if (!direction_of(change).empty() &&
            (largest == nullptr || std::abs(change.ns_per_request) > std::abs(largest->ns_per_request)))
            largest = &change;
    }
    if (largest == nullptr)
        return "No bucket clearly grew or shrank. More --repeats would narrow the intervals.";
    return fmt::format(
        "The largest clear change: {} {} by {} ns a request. For a verdict on the whole, use compare.",
        largest->name, direction_of(*largest), whole_ns(std::abs(largest->ns_per_request)));
}

}  // namespace

std::string describe_profile(const Hotspots& hotspots) {
    if (!hotspots.unavailable.empty()) return "The profile is unavailable: " + hotspots.unavailable + ".";
    std::uint64_t samples = hotspots.kernel ? hotspots.kernel->samples : 0;
    for (const Bucket& bucket : hotspots.buckets) samples += bucket.samples;
    const double user = user_ns(hotspots);
    const std::string text =
        fmt::format("{} samples of {}. Per request: user space {}",
                    format_count(static_cast<double>(samples)), hotspots.event, format_time(user));
    if (!hotspots.kernel)
        return text + "; the kernel is unmeasured (sudo sysctl kernel.perf_event_paranoid=1 shows it).";
    const double kernel = hotspots.kernel->ns_per_request;
    return text + fmt::format(" ({}), kernel {} ({}).", format_share(user / (user + kernel)),
                              format_time(kernel), format_share(kernel / (user + kernel)));
}

std::vector<Row> bucket_rows(const Hotspots& hotspots) {
    std::vector<Row> rows{{"user-space self time", "ns/request", "share", "samples"}};
    for (const Bucket& bucket : hotspots.buckets) {
        rows.push_back({bucket.name, whole_ns(bucket.ns_per_request),
                        format_share(bucket.ns_per_request / user_ns(hotspots)),
                        format_count(static_cast<double>(bucket.samples))});
    }
    return rows;
}

std::vector<Row> function_rows(const Hotspots& hotspots) {
    std::multimap<double, Row, std::greater<>> dearest;
    for (const Bucket& bucket : hotspots.buckets) {
        for (const HotFunction& function : bucket.functions) {
            dearest.emplace(function.ns_per_request,
                            Row{whole_ns(function.ns_per_request), bucket.name, function_title(function)});
        }
    }
    std::vector<Row> rows{{"ns/request", "bucket", "function"}};
    for (auto each = dearest.begin(); each != dearest.end() && rows.size() <= functions_listed; ++each)
        rows.push_back(each->second);
    return rows;
}

std::vector<Row> bucket_change_rows(const Run& run) {
    std::vector<Row> rows{{"ns/request", "base", "head", "change", "99% interval", ""}};
    for (const BucketChange& change : run.comparisons.at(0).bucket_changes) {
        const auto cost_in = [&](const char* side) {
            const Bucket* bucket = bucket_named(run.server(side), change.name);
            return bucket == nullptr ? "0" : whole_ns(bucket->ns_per_request);
        };
        const std::string interval =
            change.low && change.high ? signed_ns(*change.low) + " to " + signed_ns(*change.high) : "";
        rows.push_back({change.name, cost_in("base"), cost_in("head"), signed_ns(change.ns_per_request),
                        interval, direction_of(change)});
    }
    return rows;
}

std::string describe_kernel(const ServerResult& server) {
    if (!server.cpu_samples || !server.hotspots || !server.hotspots->kernel) return {};
    std::multimap<double, std::string, std::greater<>> dearest;
    for (const auto& [work, share] : server.cpu_samples->kernel_shares) dearest.emplace(share, work);
    std::vector<std::string> parts;
    for (const auto& [share, work] : dearest) {
        if (share >= 0.005) parts.push_back(fmt::format("{} {:.0f}%", work, 100 * share));
    }
    return parts.empty() ? "" : fmt::format("Of the kernel's time: {}.\n", fmt::join(parts, ", "));
}

std::vector<Row> own_change_rows(const Run& run, CostBasis basis) {
    if (run.servers.size() != 2 || own_costs_of(run.servers[0], basis) == nullptr ||
        own_costs_of(run.servers[1], basis) == nullptr)
        return {};
    std::vector<CostChange> changes =
        cost_changes(*own_costs_of(run.servers[0], basis), *own_costs_of(run.servers[1], basis));
    std::ranges::stable_sort(changes, std::greater{}, [](const CostChange& each) {
        return static_cast<float>(std::abs(each.head - each.base));
    });
    changes.resize(std::min(changes.size(), functions_listed));
    return cost_change_rows(changes, basis);
}

std::string hotspots_conclusion(const Run& run) {
    if (run.servers.empty()) return {};
    if (const OwnCosts* waits = own_costs_of(run.servers.back(), CostBasis::waiting))
        return waiting_headline(*waits);
    return own_headline(run) + bucket_conclusion(run);
}

std::string render_hotspots(const Result& result, const Run& run) {
    if (run.servers.empty()) return {};
    const ServerResult& subject = run.servers.back();
    if (const OwnCosts* waits = own_costs_of(subject, CostBasis::waiting))
        return render_waits(result, run, *waits);
    if (!subject.hotspots) return {};
    const Hotspots& hotspots = *subject.hotspots;
    const std::string headline = own_headline(run);
    std::string text = headline + (headline.empty() ? "" : "\n") + heading_of(run);
    if (hotspots.unavailable.empty()) {
        text += own_changes(run, CostBasis::cpu);
        if (const OwnCosts* own = own_costs_of(subject, CostBasis::cpu);
            own != nullptr && !own->functions.empty()) {
            text += (run.servers.size() > 1 ? "In head:\n" : "") +
                    format_table(own_cost_rows(*own, CostBasis::cpu), "rrll");
            const auto has_lines = [](const OwnCost& cost) {
                return std::ranges::any_of(cost.lines,
                                           [](const OwnLine& line) { return !line.location.empty(); });
            };
            if (std::ranges::none_of(own->functions, has_lines))
                text += "Build with -g to see lines and inlined functions.\n";
            if (const std::uint64_t samples = own->functions.front().samples; samples < 50)
                text += fmt::format(
                    "The first row rests on only {}, so these figures are rough. Raise --duration.\n",
                    counted(samples, "stack"));
            text += "\n";
        }
        for (const ServerResult& server : run.servers) {
            if (server.hotspots)
                text += (run.servers.size() > 1 ? server.name + ": " : "") +
                        describe_profile(*server.hotspots) + "\n" + describe_kernel(server);
        }
        std::vector<Row> buckets = bucket_rows(hotspots);
        for (std::size_t i = 0; i < hotspots.buckets.size(); ++i) {
            buckets[i + 1].push_back(
                format_bar(hotspots.buckets[i].ns_per_request / hotspots.buckets[0].ns_per_request, 24));
        }
        text +=
            "\n" + (run.comparisons.empty() ? format_table(buckets, "lrrrl")
                                            : format_table(bucket_change_rows(run), "lrrrll") + "\nIn head:");
        text += "\n" + format_table(function_rows(hotspots), "rll") + "\n";
    }
    return text + bucket_conclusion(run) + "\n" + Footnotes{result, run}.text();
}

}  // namespace layerbench
