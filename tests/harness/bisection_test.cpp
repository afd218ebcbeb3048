#include "harness/analysis/history/bisection.hpp"

#include <gmock/gmock.h>

#include "harness/analysis/history/drift.hpp"
#include "harness/config/acceptance.hpp"
#include "tests/support/made_up.hpp"

namespace layerbench::testing {
namespace {

/// A line of commits called "0", "1" and so on, in which each step multiplies the CPU per request.
class MadeUpHistory : public Prober {
public:
    explicit MadeUpHistory(std::size_t commits, std::uint64_t seed = 1) : seed_{seed * 1000} {
        for (std::size_t place = 0; place <= commits; ++place) {
            line_.push_back(std::to_string(place));
            if (place > 0) parents_[line_.back()] = {line_[place - 1]};
        }
    }

    /// Makes the commit a merge of "a", "b" and "c", which forked two commits earlier.
    void merge_at(std::size_t place) {
        parents_.insert({{"a", {line_[place - 3]}}, {"b", {"a"}}, {"c", {"b"}}});
        parents_[line_[place]].emplace_back("c");
    }

    std::vector<std::string> search() {
        const Comparison ends = compared(line_.front(), line_.back());
        Bisected found = bisect(line_, ends, *this);
        history.levels = found.levels;
        add_drift(ends, found.changes, history);
        changes = found.changes;
        std::vector<std::string> blamed(changes.size());
        std::ranges::transform(changes, blamed.begin(), &Change::commit);
        return blamed;
    }

    std::optional<Contrasts> look(const std::string& from, const std::string& to, const Signal& /*signal*/,
                                  const std::string& /*beside*/) override {
        built.insert({from, to});
        if (broken.contains(from) || broken.contains(to)) return std::nullopt;
        return compared(from, to).metrics;
    }

    std::optional<Change> confirm(const std::string& from, const std::string& to) override {
        return Change{compared(from, is_fluke ? from : to), to};
    }

    [[nodiscard]] Line parents(const std::string& commit) const override {
        return parents_.contains(commit) ? parents_.at(commit) : Line{};
    }

    [[nodiscard]] Line first_parents(const std::string& commit, const Line& known) const override {
        Line line;
        const std::set<std::string> excluded = ancestors_of(known);
        for (std::string at = commit; !excluded.contains(at); at = parents(at).at(0))
            line.insert(line.begin(), at);
        return line;
    }

    void expect(std::size_t /*builds*/) override {}

    std::map<std::string, double> steps;
    std::set<std::string> broken;
    bool is_fluke = false;  ///< What a look shows is not there in fresh processes.
    std::set<std::string> built;
    std::vector<Change> changes;
    History history;

private:
    [[nodiscard]] std::set<std::string> ancestors_of(Line waiting) const {
        std::set<std::string> found;
        while (!waiting.empty()) {
            const std::string commit = waiting.back();
            waiting.pop_back();
            if (found.insert(commit).second) std::ranges::copy(parents(commit), std::back_inserter(waiting));
        }
        return found;
    }

    [[nodiscard]] double cost_of(const std::string& commit) const {
        double cost = 1;
        for (const std::string& each : ancestors_of({commit}))
            cost *= steps.contains(each) ? steps.at(each) : 1;
        return cost;
    }

    Comparison compared(const std::string& from, const std::string& to) {
        const double ratio = cost_of(to) / cost_of(from);
        return MadeUpRun{{{Metric::cpu_ns_per_request, ratio}, {Metric::sustained_cpu_ns_per_request, ratio}},
                         ++seed_}
            .rotate(11)
            .rotate(1, 30)
            .compared();
    }

    Line line_;
    std::map<std::string, Line> parents_;
    std::uint64_t seed_;
};

TEST(Bisection, FindsStepsBothWaysAndLooksInsideAMergeInFewBuilds) {
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
        MadeUpHistory made_up{200, seed};
        made_up.merge_at(118);
        made_up.steps = {{"43", 1.1}, {"b", 0.96}};
        made_up.broken = {"100", "50"};
        ASSERT_THAT(made_up.search(), ::testing::ElementsAre("43", "b"));
        EXPECT_EQ(made_up.changes[0].verdict, Verdict::worse);
        EXPECT_EQ(made_up.changes[1].verdict, Verdict::better);
        EXPECT_EQ(made_up.changes[1].merge, "118");
        EXPECT_LE(made_up.built.size(), 24);
        EXPECT_NEAR(made_up.history.drift.at(Metric::cpu_ns_per_request).ratio().value(), 1, 0.01);
    }
}

TEST(Bisection, BlamesAMergeItselfForWhatItsCommitsDoNotShow) {
    MadeUpHistory made_up{20};
    made_up.merge_at(9);
    made_up.steps = {{"9", 1.1}};
    EXPECT_THAT(made_up.search(), ::testing::ElementsAre("9"));
}

TEST(Bisection, GivesARangeWhereCommitsThatDoNotBuildHideTheAnswer) {
    MadeUpHistory made_up{40};
    made_up.steps = {{"21", 1.2}};
    made_up.broken = {"20", "21", "22"};
    ASSERT_THAT(made_up.search(), ::testing::ElementsAre("23"));
    EXPECT_THAT(made_up.changes[0].suspects, ::testing::ElementsAre("20", "21", "22", "23"));
}

TEST(Bisection, BuildsNothingWhereTheEndsAgreeAndSaysWhatItDidNotSplit) {
    MadeUpHistory made_up{200};
    made_up.steps = {{"20", 1.1}, {"30", 1 / 1.1}};
    EXPECT_THAT(made_up.search(), ::testing::IsEmpty());
    EXPECT_THAT(made_up.built, ::testing::IsEmpty());
    EXPECT_EQ(made_up.history.longest_unsplit, 200);
}

TEST(Bisection, BlamesNoCommitThatFreshProcessesAcquit) {
    MadeUpHistory made_up{20};
    made_up.steps = {{"7", 1.1}};
    made_up.is_fluke = true;
    EXPECT_THAT(made_up.search(), ::testing::IsEmpty());
}

TEST(Bisection, SmallStepsAreDriftAndItSaysWhereTheyLie) {
    MadeUpHistory made_up{200};
    for (int place = 103; place < 200; place += 5) made_up.steps[std::to_string(place)] = 1.004;
    EXPECT_THAT(made_up.search(), ::testing::IsEmpty());
    EXPECT_NEAR(made_up.history.drift.at(Metric::cpu_ns_per_request).ratio().value(), 1.083, 0.005);
    ASSERT_THAT(made_up.history.drift_stretches, ::testing::SizeIs(1));
    EXPECT_EQ(made_up.history.drift_stretches[0].from, "100");
    EXPECT_EQ(made_up.history.drift_stretches[0].to, "200");
}

Result with_trailer(const std::string& value, const Truth& head) {
    std::vector<Problem> notes;
    const Rule rule{.accepted = read_acceptances({{"0123456789", value}}, notes)};
    Result result = MadeUpRun{head}.as_usual().result("compare", rule);
    result.problems = notes;
    return result;
}

TEST(Acceptance, PassesThatCostUpToThatSizeAndNoOther) {
    const auto is_accepted = [](const std::string& value, const Truth& head) {
        const Comparison comparison = with_trailer(value, head).runs.at(0).comparisons.at(0);
        EXPECT_EQ(comparison.verdict, Verdict::worse);
        return comparison.accepted.value_or(false);
    };
    const Metric cpu = Metric::cpu_ns_per_request;
    EXPECT_TRUE(is_accepted("cpu +6% for the audit log", {{cpu, 1.05}}));
    EXPECT_TRUE(is_accepted("CPU 6 %.", {{cpu, 1.05}}));
    EXPECT_FALSE(is_accepted("cpu +6% for the audit log", {{cpu, 1.08}}));
    EXPECT_FALSE(is_accepted("latency +50%", {{cpu, 1.05}}));
    EXPECT_FALSE(is_accepted("cpu +6%", {{cpu, 1.05}, {Metric::unloaded_latency_p50_us, 2}}));
}

TEST(Acceptance, ThatCannotBeReadAcceptsNothingAndSaysWhy) {
    for (const char* value : {"cpu", "cpu 6", "speed +6%", "cpu lots%"}) {
        const Result result = with_trailer(value, {{Metric::cpu_ns_per_request, 1.05}});
        EXPECT_NE(result.runs.at(0).comparisons.at(0).accepted, true) << value;
        EXPECT_THAT(result.problems.at(0).message, ::testing::HasSubstr("0123456 accepts nothing")) << value;
    }
}

}  // namespace
}  // namespace layerbench::testing
