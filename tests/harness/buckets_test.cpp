#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/profile/buckets.hpp"
#include "harness/measure/profile/profiled_rounds.hpp"
#include "harness/output/hotspots.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

const std::string libc = "/usr/lib/x86_64-linux-gnu/libc.so.6";

TEST(BucketRules, GoByAFunctionsOwnNameAndNotItsTemplateArguments) {
    const BucketRules rules{{}};
    const std::string asio = "<boost::asio::io_context::basic_executor_type<std::allocator<void>, 0ul> >";
    for (const auto& [function, bucket] : std::map<std::string, std::string>{
             {"void shop::price" + asio + "(boost::asio::const_buffer)", "application"},
             {"std::_Sp_counted_ptr_inplace" + asio + "::_M_destroy()", "reference counts and atomics"},
             {"boost::beast::http::detail::read_some_op" + asio + "::operator()(int)", "parsing"},
             {"void boost::beast::http::serializer" + asio + "::next<int>(int&)", "serialization"},
             {"boost::asio::detail::executor_op<shop::Parser>::do_complete(void*)",
              "scheduler and executors"},
             {"boost::asio::detail::socket_ops::non_blocking_recv1(int)", "syscall wrappers"},
             {"operator new(unsigned long)", "allocation"},
             {"std::basic_string<char>::_M_append(char const*)", "strings and copying"},
             {"stream_orders()", "application"},
             {"", "unknown"}}) {
        EXPECT_EQ(rules.bucket_of(short_name(function), "/srv/shop"), bucket) << function;
    }
    EXPECT_EQ(rules.bucket_of("__memmove_avx_unaligned_erms", libc), "strings and copying");
    EXPECT_EQ(rules.bucket_of("deflate", "/usr/lib/libz.so.1"), "compression");
    EXPECT_EQ(rules.bucket_of("", "/usr/lib/libsqlite3.so.0"), "databases");
    EXPECT_EQ(rules.bucket_of("", "/usr/lib/libpistache.so.0"), "libpistache");
    EXPECT_EQ(rules.bucket_of("boost::json::serializer::read", "/srv/shop"), "JSON");
    EXPECT_THAT(rules.advice_for("boost::beast::http::serializer::next", "/srv/shop"), HasSubstr("Beast"));
    EXPECT_THAT(rules.advice_for("std::num_put::put", "/srv/shop"), ::testing::Not(HasSubstr("Beast")));
    EXPECT_EQ(rules.bucket_of("", "/usr/lib/libjemalloc.so.2"), "allocation");
}

TEST(BucketRules, AUsersOwnComeFirstAndBadOnesAreNamed) {
    const BucketRules rules{{source_file("tests/data/formats/1/rules.toml")}};
    EXPECT_EQ(rules.bucket_of("deflate", "/usr/lib/libz.so.1"), "compression");
    EXPECT_EQ(rules.bucket_of("boost::json::serializer::read", "/srv/shop"), "JSON");
    EXPECT_EQ(rules.advice_for("deflate", "/usr/lib/libz.so.1"), "Try a lower level.");
    for (const auto& [text, complaint] :
         std::map<std::string, std::string>{{"[[rule]]\nbucket = 'a'", "functions or modules"},
                                            {"[[rule]]\nfunction = 'a'", "functions"},
                                            {"[rule]", "[[rule]]"},
                                            {"format = 2", "Upgrade"}}) {
        const MemoryFile file{text};
        EXPECT_THAT(refusal_of([&] { BucketRules{{file.path()}}; }), HasSubstr(complaint));
    }
}

TEST(PerfScript, IsReadWithAndWithoutCallChains) {
    const StackWeights samples = with_short_names(parse_perf_script(
        "    200040  ffffffff8100 _ZN4shop5priceIiEEvT_.isra.0 (/srv/my (new) shop (deleted))\n"
        "       100 \n\tffffffff81a00010 tcp_sendmsg ([kernel.kallsyms])\n\t   1f0 send@@GLIBC_2.2.5 (" +
        libc +
        ")\n\t 20 [unknown] (/srv/a; 1)\n\n"
        "       100 \n\n"));
    ASSERT_EQ(samples.size(), 3U);
    EXPECT_EQ(samples.at({{"shop::price", "/srv/my (new) shop"}}).period, 200'040);
    EXPECT_EQ(folded_stacks(samples, nullptr, 1),
              "[a:_1];send;tcp_sendmsg_[k] 1\n[unknown] 1\nshop::price 1\n");
    EXPECT_THAT(folded_stacks({}, &samples, 2), HasSubstr("shop::price 2.00 0\n"));
}

TEST(PerfScript, AnEventIsFoundOnBothKindsOfCoreAndWithItsTimes) {
    const std::string script =
        "  7.25:   100 cpu_core/flat/:  1f0 price (/srv/shop)\n"
        "  7.50:    20 cpu_atom/flat/:  1f0 price (/srv/shop)\n"
        "  7.75:     3 flat:u:  1f0 price (/srv/shop)\n"
        "  8.00:  9000 cpu_core/deep/: \n\t1f0 flat (/srv/shop)\n\n";
    const StackWeights flat = parse_perf_script(script, "flat");
    ASSERT_EQ(flat.size(), 1U);
    EXPECT_EQ(flat.at({{"price", "/srv/shop"}}).period, 123);
    EXPECT_THAT(flat.begin()->second.moments, ::testing::ElementsAre(7.25, 7.5, 7.75));
    EXPECT_EQ(split_of(parse_perf_script(script, "deep")).user, 9000);
}

TEST(Profiler, ItsCostComesOffTheKernelWhereItIsMoreThanSamplingTakes) {
    const CpuSplit computing = without_profiler({93.6, 10.4}, 100);
    EXPECT_NEAR(computing.user, 90, 1e-9);
    EXPECT_NEAR(computing.kernel, 10, 1e-9);
    const CpuSplit switching = without_profiler({6.3, 40}, 20);
    EXPECT_NEAR(switching.user, 6, 0.1);
    EXPECT_NEAR(switching.total(), 20, 1e-9);
    EXPECT_GT(without_profiler({110, 10}, 100).kernel, 4);
}

RC_GTEST_PROP(PerfScript, AnySymbolFoldsIntoOneFrame, (const std::string& symbol)) {
    const std::string folded = folded_stacks(
        parse_perf_script("7 1f0 " + replace_all(symbol, "\n", "") + "x (/srv/shop)\n"), nullptr, 1);
    RC_ASSERT(::testing::Value(folded, ::testing::MatchesRegex("[^; \n]+ 1\n")));
}

Hotspots profile_with(std::initializer_list<double> malloc_ns, bool sees_kernel = true) {
    std::vector<ProfiledRound> rounds;
    for (const double ns : malloc_ns) {
        rounds.push_back({{{{{"malloc", libc}, {"main", "/srv/shop"}}, {10'000, ns * 100}},
                           {{{"tcp_sendmsg", "", true}}, {10'000, 300'000}}},
                          100});
    }
    return sort_into_buckets(samples_by_function(rounds, BucketRules{{}}, sees_kernel));
}

TEST(Buckets, HoldSelfTimeAndAHiddenKernelIsUnmeasured) {
    const Hotspots hotspots = profile_with({900, 1100});
    ASSERT_EQ(hotspots.buckets.size(), 1U);
    EXPECT_EQ(hotspots.buckets[0].ns_per_request, 1000);
    EXPECT_THAT(describe_profile(hotspots), HasSubstr("kernel 3.00 µs (75.0%)"));
    EXPECT_THAT(describe_profile(profile_with({900}, false)), HasSubstr("the kernel is unmeasured"));
}

TEST(Buckets, FunctionsThatDifferOnlyByRoundingKeepTheirOrder) {
    const Hotspots hotspots = sort_into_buckets(
        {.requests = {1}, .functions = {{"b", "first", "", 1, {0.3}}, {"b", "second", "", 1, {0.1 + 0.2}}}});
    EXPECT_EQ(hotspots.buckets.at(0).functions.at(0).name, "first");
}

TEST(Buckets, AChangeIsClearOnlyWhenTheRoundsAgree) {
    const Hotspots base = profile_with({1000, 2000, 1500});
    EXPECT_GT(bucket_changes(base, profile_with({1500, 2510, 1990})).at(0).low, 400);
    EXPECT_LT(bucket_changes(base, profile_with({2500, 2000, 1500})).at(0).low.value(), 0);
    EXPECT_EQ(bucket_changes(profile_with({1000}), profile_with({2000})).at(0).low, std::nullopt);
}

}  // namespace
}  // namespace layerbench::testing
