#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "harness/import/seen_request.hpp"

namespace layerbench {

/// Requests that differ only in ids, in the values of their query or headers, or in their bodies.
struct RouteGroup {
    struct Sample {
        std::uint64_t order = 0;
        std::string target;
        std::string body;
        std::vector<loadgen::Header> headers;
    };

    RequestSpec first;  ///< With the most headers that any had, since the first may precede a login.
    std::uint64_t first_order = 0;
    int redirect = 0;  ///< The status, if that is what they got.
    std::uint64_t count = 0;
    std::map<std::uint64_t, Sample> samples;  ///< By a random number. The lowest are kept.

    std::optional<std::size_t> number_at;  ///< The part of the target that `numbers` come from.
    std::vector<std::int64_t> numbers;     ///< From all its requests, as far as there was room.
};

/// Only a header without a secret is sure to be in every request of its group.
inline bool holds_secret(const loadgen::Header& header) {
    return header.value.find("${") != std::string::npos;
}

struct LeftOut {
    std::uint64_t count = 0;
    std::size_t first_line = 0;
};

struct GroupedRequests {
    std::vector<RouteGroup> routes;  ///< The most frequent first.
    std::map<std::string, LeftOut> left_out;
    std::set<std::string> hosts;
    std::set<std::string> dropped_headers;
    std::set<std::string> notes;
};

/// Sorts requests into routes, in memory that does not grow with their number.
class RouteGrouper final : public RequestSink {
public:
    static constexpr std::size_t samples_kept = 200;

    void add(SeenRequest seen) override;
    void leave_out(const std::string& what, std::size_t line) override { note_left_out(what, 1, line); }
    void note(const std::string& sentence) override { result_.notes.insert(sentence); }

    GroupedRequests finish() &&;

private:
    using Groups = std::unordered_map<std::string, RouteGroup>;

    void note_left_out(const std::string& what, std::uint64_t count, std::size_t line = 0);
    void add_number(RouteGroup& group, std::string_view target);
    void merge_siblings();
    void merge_where(std::size_t first, std::size_t last);
    void make_room();

    Groups groups_;  ///< By shape: the method, and then a line for each part of the target and each header.
    GroupedRequests result_;
    std::uint64_t added_ = 0;
    std::size_t bytes_held_ = 0;
    std::size_t numbers_held_ = 0;
};

}  // namespace layerbench
