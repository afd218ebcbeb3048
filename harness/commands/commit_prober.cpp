#include "harness/commands/commit_prober.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/analysis/analyse.hpp"
#include "harness/measure/history/brief_look.hpp"
#include "harness/output/format.hpp"
#include "harness/output/json.hpp"

namespace layerbench {
namespace {

/// All that the answers depend on, so that those of another search are never taken up.
std::string identity_of_search(const CheckoutBuilder& builder, const BisectPlan& plan, const Setup& setup) {
    const ServerSpec& server = setup.profile.server.value();
    return fingerprint(fmt::format(
        "{}\n{}\n{}\n{}\n{}\n{}\n{}", plan.ends.base, plan.ends.head.value(), server.label(),
        builder.settings(plan.building.build.value_or(server.build)), try_read(server.file).value_or(""),
        seconds(plan.comparing.max_time),
        to_json(
            {.runs = {
                 {.profile = setup.profile.name, .conditions = setup.conditions(), .rule = plan.rule}}})));
}

std::string key_of_look(const std::string& from, const std::string& to, const Signal& signal) {
    std::string key = from + ".." + to + " " + signal.route;
    for (const Metric metric : signal.metrics) key += " " + key_of(metric);
    return key;
}

}  // namespace

CommitProber::CommitProber(const CheckoutBuilder& builder, BisectPlan plan, Job& job, Launcher& launcher)
    : builder_{builder},
      plan_{std::move(plan)},
      job_{job},
      launcher_{launcher},
      builds_{builder},
      saved_at_{builds_.cache() / (identity_of_search(builder, plan_, launcher.setup()) + ".json")} {
    if (const auto text = try_read(saved_at_)) {
        job_.progress.stage("going on from the search that was cut short");
        so_far_ = result_from_json(*text, saved_at_);
        for (Run& run : so_far_.runs) run = analyse(run.samples(), run.rule.value()).run;
    } else {
        builds_.clear();
        so_far_ = {.command = "bisect", .history = History{plan_.ends.base, *plan_.ends.head}};
        save();
    }
}

void CommitProber::save() const {
    write_atomically(saved_at_, to_json(so_far_));
}

Subject CommitProber::side(const std::string& commit, Side as, const std::set<fs::path>& taken) {
    preparing_ = commit;
    const Profile& profile = launcher_.setup().profile;
    const std::string title = builder_.repository().describe(commit);
    const fs::path& file = profile.server->file;
    Subject subject{.name = std::string{name_of(as)}, .revision = title};
    RevisedServer own =
        revised_server(profile, file.empty() ? std::nullopt : builder_.committed(commit, file), title,
                       plan_.building, plan_.choice);
    subject.spec = own.spec;
    const DependencyOwner owner = as == Side::head ? DependencyOwner::head : DependencyOwner::base;

    auto files = builds_.bring_back(commit, subject.spec.build, taken);
    if (!files) {
        History& history = *so_far_.history;
        job_.progress.stage(fmt::format("build {}: {}", ++history.builds, title));
        const auto began = Clock::now();
        files = builds_.build(commit, subject.spec.build, taken);
        history.building_s += seconds(Clock::now() - began);
    }
    if (!probed_.contains(commit) || probed_.at(commit).files.checkout != files->checkout) {
        take_images_from(files->checkout, builder_, commit.substr(0, 12), own);
        subject.spec = own.spec;
        subject.label = subject.spec.label();
        subject.dependency_owner = owner;
        subject.dependencies = profile.dependencies;
        for (auto& [name, spec] : *subject.dependencies) {
            if (own.dependencies.contains(name) && own.dependencies.at(name).is_for_one_side() &&
                spec.is_for_one_side())
                spec = own.dependencies.at(name);
        }
        move_into_checkout(subject, builder_, files->checkout);
        subject.checkout = std::make_shared<AsBuilt>(files->checkout, files->copy);
        if (!probed_.empty()) subject.events = probed_.begin()->second.examined.events;
        add_secrets_of(subject.spec, job_.secrets);
        examine_side(launcher_, subject, plan_.comparing, Clock::now());
        refuse_program(subject,
                       builder_.objection_to(subject.traits.build.program, builds_.cache(), builds_.began()),
                       launcher_.problems());
        probed_[commit] = {*files, subject};
    }
    preparing_.clear();
    subject = probed_.at(commit).examined;
    subject.name = name_of(as);
    subject.is_head = as == Side::head;
    subject.dependency_owner = owner;
    return subject;
}

std::pair<Subject, Subject> CommitProber::sides(const std::string& from, const std::string& to,
                                                const std::string& beside) {
    const auto checkouts_of = [&](const Line& commits) {
        std::set<fs::path> checkouts;
        for (const std::string& commit : commits) {
            if (probed_.contains(commit)) checkouts.insert(probed_.at(commit).files.checkout);
        }
        return checkouts;
    };
    launcher_.stop_own_dependencies();  // They are another commit's, and hold what that one wrote.
    // One that has been built stays where it is, if the other allows.
    Subject base =
        side(from, Side::base, probed_.contains(from) ? std::set<fs::path>{} : checkouts_of({to, beside}));
    Subject head =
        side(to, Side::head, probed_.contains(to) ? checkouts_of({from}) : checkouts_of({from, beside}));
    return {std::move(base), std::move(head)};
}

bool CommitProber::attempt(const std::string& from, const std::string& to,
                           const std::function<void()>& measure) {
    std::vector<SkippedCommit>& skipped = so_far_.history->skipped;
    const auto was_skipped = [&](const std::string& commit) {
        return std::ranges::count(skipped, commit, &SkippedCommit::commit) > 0;
    };
    if (was_skipped(from) || was_skipped(to)) return false;
    const auto skip = [&](const std::string& commit, const std::string& reason) {
        skipped.push_back({commit, builder_.repository().subject_of(commit), reason});
    };
    const std::size_t skipped_before = skipped.size();
    std::vector<Problem> kept = std::exchange(job_.result.problems, {});
    try {
        measure();
    } catch (const InvalidRun& invalid) {
        const Problem& problem = invalid.problem;
        skip(!preparing_.empty()                     ? preparing_
             : problem.server == name_of(Side::base) ? from
                                                     : to,
             problem.code == ProblemCode::build_failed
                 ? "it does not build"
                 : "it does not serve (" + replace_all(name_of(problem.code), "_", "-") + ")");
    } catch (const UsageError&) {
        if (preparing_.empty()) throw;
        skip(preparing_, "its profile cannot be read");
    }
    job_.result.problems = std::move(kept);
    save();
    return skipped.size() == skipped_before;
}

std::optional<Contrasts> CommitProber::look(const std::string& from, const std::string& to,
                                            const Signal& signal, const std::string& beside) {
    const std::string key = key_of_look(from, to, signal);
    std::map<std::string, Contrasts>& looks = so_far_.history->looks;
    const auto measure = [&] {
        auto [base, head] = sides(from, to, beside);
        RunSamples samples = empty_samples(launcher_.setup(), {&base, &head});
        job_.progress.stage(fmt::format("measuring {:.7} against {:.7}", to, from));
        const std::optional<RotationPlan>& of_ends = so_far_.runs.front().plan;
        for (Subject* each : {&base, &head}) {
            ServerSamples& counted = probed_.at(each->is_head ? to : from).counted;
            for (const Metric metric : signal.metrics) {
                if (metric.is_count() && !counted.counts.contains(metric->counting.counter))
                    take_counts(launcher_, *each, {metric->counting.counter}, counted, job_.progress);
            }
            samples.servers[each->is_head ? 1 : 0].counts = counted.counts;
            // Where the ends were warm at once, those between are not watched for it.
            if (!each->spec.warmup && of_ends && of_ends->warmup_requests == 0)
                each->spec.warmup = from_ms(of_ends->warmup_ms);
        }
        looks[key] = look_briefly(launcher_, base, head, std::move(samples), signal, plan_.rule,
                                  plan_.comparing.max_time, job_.progress, job_.random);
    };
    if (!looks.contains(key) && !attempt(from, to, measure)) return std::nullopt;
    return looks.at(key);
}

const Run* CommitProber::find_run(const std::string& from, const std::string& to) const {
    const std::string base = builder_.repository().describe(from);
    const std::string head = builder_.repository().describe(to);
    const auto found = std::ranges::find_if(so_far_.runs, [&](const Run& run) {
        return run.servers.at(0).revision == base && run.servers.at(1).revision == head;
    });
    return found == so_far_.runs.end() ? nullptr : &*found;
}

const Run& CommitProber::compared(const std::string& from, const std::string& to, const Rule& rule) {
    if (const Run* known = find_run(from, to)) return *known;
    const auto [base, head] = sides(from, to, {});
    if (so_far_.runs.empty()) require_own_images(base.spec, head.spec);
    job_.progress.stage(fmt::format("comparing {:.7} with {:.7}", to, from));
    ComparePlan plan = plan_.comparing;
    plan.explains = plan.explains && (!so_far_.runs.empty() || first_parents(to, {from}).size() == 1);
    return so_far_.runs.emplace_back(
        analyse(compare_subjects(launcher_, base, head, rule, plan, Clock::now(), job_.progress, job_.random),
                rule)
            .run);
}

Comparison CommitProber::compare_ends() {
    if (!so_far_.runs.empty()) job_.result.problems = so_far_.problems;
    Comparison ends = compared(plan_.ends.base, *plan_.ends.head, plan_.rule).comparisons.front();
    so_far_.problems = job_.result.problems;
    save();
    searching_since_ = Clock::now();
    builds_before_search_ = so_far_.history->builds;
    return ends;
}

/// Of the checks, it takes only those in which the ends differ.
std::optional<Change> CommitProber::confirm(const std::string& from, const std::string& to) {
    Rule rule = plan_.rule;
    std::erase_if(rule.checks, [&](CheckName check) {
        return check != CheckName::timing && check != CheckName::counts &&
               std::ranges::none_of(so_far_.runs.front().comparisons.front().metrics, [&](const auto& row) {
                   return row.first.check() == check &&
                          (is_loss(row.second.verdict) || row.second.verdict == Verdict::better);
               });
    });
    const auto measure = [&] {
        compared(from, to, rule);
        if (std::ranges::count(job_.result.problems, ProblemCode::reply_changed, &Problem::code) > 0)
            so_far_.problems.push_back(
                {.code = ProblemCode::adjusted,
                 .message = fmt::format(
                     "The reply changed at {:.7}, so that commit may do other work than its parent.", to)});
    };
    if (find_run(from, to) == nullptr && !attempt(from, to, measure)) return std::nullopt;
    const Run& run = *find_run(from, to);
    Change change{run.comparisons.front(), to, builder_.repository().subject_of(to)};
    std::vector<SkippedCommit>& unconfirmed = so_far_.history->unconfirmed;
    if (change.verdict == Verdict::inconclusive &&
        std::ranges::count(unconfirmed, to, &SkippedCommit::commit) == 0)
        unconfirmed.push_back({to, change.subject, "raise --max-time"});
    change.base = from;
    change.syscalls = run.servers.at(1).syscalls;
    for (const auto& [name, count] : run.servers.at(0).syscalls) change.syscalls[name] -= count;
    std::erase_if(change.syscalls, [](const auto& named) { return std::abs(named.second) < 0.5; });
    change.leak_sites = run.servers.at(1).leak_sites;
    return change;
}

Line CommitProber::parents(const std::string& commit) const {
    return builder_.repository().parents(commit);
}

Line CommitProber::first_parents(const std::string& commit, const Line& known) const {
    return builder_.repository().first_parents(commit, known);
}

void CommitProber::expect(std::size_t builds) {
    job_.progress.set_scope(builds == 0 ? "no more builds" : "about " + counted(builds, "more build"));
    const unsigned made = so_far_.history->builds - builds_before_search_;
    if (made > 0)
        job_.progress.expect((Clock::now() - searching_since_.value()) / made *
                             static_cast<unsigned>(builds));
}

History CommitProber::finish(const std::vector<Change>& changes) {
    job_.result.problems = so_far_.problems;
    const Run& ends = so_far_.runs.front();
    job_.add(ends.samples(), ends.rule.value());
    for (const Change& change : changes) {
        const Run& run = *find_run(change.base, change.commit);
        if (&run == &ends) continue;
        Analysis analysis = analyse(run.samples(), run.rule.value());
        analysis.problems.clear();  // They would read as being of the ends.
        add_analysis(job_.result, std::move(analysis));
    }
    builds_.clear();
    History history = *so_far_.history;
    history.looks.clear();
    return history;
}

}  // namespace layerbench
