#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/names.hpp"

// Where a request's time goes: by kind of work, and by the user's own functions. Member names are the keys of
// the JSON result.
namespace layerbench {

inline constexpr const char* kernel_bucket = "kernel";
inline constexpr const char* application_bucket = "application";
inline constexpr const char* unknown_bucket = "unknown";

/// The samples whose innermost frame was in one function.
struct SampledFunction {
    std::string bucket;
    std::string name;  ///< Empty without a symbol.
    std::string module;
    std::uint64_t samples = 0;
    std::vector<double> rounds;  ///< Nanoseconds per request in each fresh process.
};

/// One of the user's functions on the way to a line.
struct Caller {
    std::string function;
    std::string location;
    double share = 0;  ///< Of that line's cost, which came this way.
};

struct OwnLine {
    std::string location;
    std::string via;  ///< The library function that most of its cost went into, if any.
    double per_request = 0;
    std::vector<Caller> callers;   ///< The dearest way there, nearest first.
    std::optional<double> one_in;  ///< For work that few requests do: about one in so many.
};

/// What one of the user's functions costs, with the library code that it calls: nanoseconds, or instructions.
struct OwnCost {
    std::string function;
    std::string kind;  ///< Of a wait: lock, sleep, disk, call or other.
    double per_request = 0;
    std::vector<double> rounds;
    std::uint64_t samples = 0;        ///< Behind a figure that is sampled.
    std::vector<OwnLine> lines;       ///< The dearest few.
    std::optional<double> deviation;  ///< Of a wait's `per_request`, from how unevenly the requests waited.
};

BOOST_DEFINE_ENUM_CLASS(CostBasis, instructions, cpu, waiting)

struct OwnCosts {
    std::vector<OwnCost> functions;  ///< Dearest first.
    double total_per_request = 0;    ///< Of the whole server.
    std::string unavailable;
};

/// A box of a flame graph. Each is followed by those that it called, which are one deeper.
struct FlameNode {
    unsigned depth = 0;
    std::string name;
    double ns_per_request = 0;
    bool own = false;
};

/// What perf saw of one server.
struct CpuSamples {
    std::string event;
    bool sees_kernel = false;
    std::vector<std::uint64_t> requests;  ///< In each round.
    std::vector<SampledFunction> functions;
    std::map<std::string, std::string> advice;  ///< By bucket.
    std::string unavailable;
    std::map<std::string, double> kernel_shares;  ///< By kind of work.
    std::vector<FlameNode> flame;
};

/// Self time: that of the function and what was inlined into it, not of what it calls.
struct HotFunction {
    std::string name;
    std::string module;
    std::uint64_t samples = 0;
    double ns_per_request = 0;
};

struct Bucket {
    std::string name;
    std::uint64_t samples = 0;
    double ns_per_request = 0;   ///< The mean of `rounds`.
    std::vector<double> rounds;  ///< Nanoseconds per request in each fresh process.
    std::string advice;
    std::vector<HotFunction> functions;  ///< The dearest few.
};

struct Hotspots {
    std::string event;
    std::uint64_t requests = 0;
    std::optional<Bucket> kernel;  ///< Absent when this user may not sample it.
    std::vector<Bucket> buckets;   ///< User space, dearest first.
    std::string unavailable;
};

/// Head less base, with its 99% interval when there were several rounds.
struct BucketChange {
    std::string name;
    double ns_per_request = 0;
    std::optional<double> low;
    std::optional<double> high;
};

/// One function in head against base.
struct CostChange {
    std::string function;
    std::string kind;
    double base = 0;
    double head = 0;
    OwnLine line;  ///< On the dearer side: the one that has least of a match on the other.
};

BOOST_DEFINE_ENUM_CLASS(Cause, instructions, cpu, waiting, syscalls, dependency, cache_or_layout, unknown,
                        rare_work)

/// What lies behind a verdict.
struct Why {
    Cause cause = Cause::unknown;
    std::optional<CostBasis> basis;      ///< Of the changes.
    std::vector<CostChange> changes;     ///< Those that go the verdict's way come first.
    std::string unavailable;             ///< Why the CPU was not sampled, or the waits were not seen.
    std::string uncounted;               ///< Why instructions were not counted.
    std::optional<double> total_change;  ///< In the whole server, in the units of the basis.
};

}  // namespace layerbench
