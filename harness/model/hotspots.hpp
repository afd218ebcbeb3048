#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// A CPU profile in buckets. Member names are the keys of the JSON result.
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

/// What perf saw of one server.
struct CpuSamples {
    std::string event;
    bool sees_kernel = false;
    std::vector<std::uint64_t> requests;  ///< In each round.
    std::vector<SampledFunction> functions;
    std::map<std::string, std::string> advice;  ///< By bucket.
    std::string unavailable;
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

}  // namespace layerbench
