#include "harness/output/probe_json.hpp"

#include <stdexcept>

namespace layerbench {
namespace {

using JsonValue = boost::json::value;

template <typename Number>
Number number_at(const JsonValue& object, const char* key) {
    return object.at(key).to_number<Number>();
}

template <typename Number>
std::optional<Number> optional_at(const JsonValue& object, const char* key) {
    return object.at(key).is_null() ? std::nullopt : std::optional{number_at<Number>(object, key)};
}

std::string text_under(const JsonValue& object, const char* key) {
    return std::string{object.at(key).as_string()};
}

template <typename Read>
auto map_at(const JsonValue& object, const char* key, Read read_entry) {
    std::map<std::string, decltype(read_entry(object))> entries;
    for (const auto& entry : object.at(key).as_object())
        entries.emplace(entry.key(), read_entry(entry.value()));
    return entries;
}

void require_format(const JsonValue& document, int newest) {
    if (number_at<int>(document, "format") > newest) {
        throw std::runtime_error{"it comes from a newer probe library: upgrade layerbench"};
    }
}

probe::Durations durations_in(const JsonValue& object) {
    probe::Durations durations;
    for (const JsonValue& bucket : object.at("buckets").as_array()) {
        const auto count = bucket.at(1).to_number<std::uint64_t>();
        durations.buckets[bucket.at(0).to_number<std::uint64_t>()] += count;
        durations.count += count;
    }
    if (durations.count != number_at<std::uint64_t>(object, "count"))
        throw std::runtime_error{"its buckets do not add up to its count"};
    durations.sum_ns = number_at<double>(object, "sum_ns");
    durations.sum_of_squares = number_at<double>(object, "sum_of_squares");
    durations.min_ns = optional_at<std::uint64_t>(object, "min_ns").value_or(0);
    durations.max_ns = optional_at<std::uint64_t>(object, "max_ns").value_or(0);
    return durations;
}

probe::ByOutcome<std::uint64_t> counts_in(const JsonValue& object) {
    return {number_at<std::uint64_t>(object, "success"), number_at<std::uint64_t>(object, "fallback"),
            number_at<std::uint64_t>(object, "failure")};
}

probe::Cause cause_in(const JsonValue& object) {
    return {{0, number_at<std::uint64_t>(object, "fallback"), number_at<std::uint64_t>(object, "failure")},
            text_under(object, "example")};
}

probe::ByOutcome<probe::Sum> sums_in(const JsonValue& object) {
    return {{number_at<std::int64_t>(object, "success")},
            {number_at<std::int64_t>(object, "fallback")},
            {number_at<std::int64_t>(object, "failure")}};
}

probe::NoteSummary note_in(const JsonValue& object) {
    return {map_at(object, "values", counts_in), counts_in(object.at("other"))};
}

/// Readings get subtracted and summed, which these bounds keep from overflowing.
std::optional<std::int64_t> amount_at(const JsonValue& object, const char* key) {
    const auto amount = optional_at<std::int64_t>(object, key);
    if (amount && (*amount < 0 || *amount > std::int64_t{1} << 60))
        throw std::runtime_error{std::string{key} + " is out of range"};
    return amount;
}

probe::ResourceReading reading_in(const JsonValue& object) {
    return {amount_at(object, "at_ns").value(), amount_at(object, "user_ns").value(),
            amount_at(object, "kernel_ns").value(), amount_at(object, "resident_bytes"),
            amount_at(object, "peak_bytes")};
}

probe::ReactorSample reactor_in(const JsonValue& object) {
    return {.cpu_ns = amount_at(object, "cpu_ns"), .requests = number_at<std::uint64_t>(object, "requests")};
}

}  // namespace

probe::Snapshot snapshot_from_json(const JsonValue& document) {
    require_format(document, probe::Snapshot::format);
    const JsonValue& durations = document.at("durations");
    const JsonValue& overflow = document.at("overflow");
    probe::Snapshot snapshot{
        .name = text_under(document, "name"),
        .sample_period = number_at<std::uint32_t>(document, "sample_period"),
        .durations = {durations_in(durations.at("success")), durations_in(durations.at("fallback")),
                      durations_in(durations.at("failure"))},
        .causes = map_at(document, "causes", cause_in),
        .from_upstream = counts_in(document.at("from_upstream")),
        .counters = map_at(document, "counters", sums_in),
        .notes = map_at(document, "notes", note_in),
        .overflow = {
            number_at<std::uint64_t>(overflow, "counters"), number_at<std::uint64_t>(overflow, "notes"),
            number_at<std::uint64_t>(overflow, "causes"), number_at<std::uint64_t>(overflow, "cut_texts")}};
    for (const JsonValue& window : document.at("resources").at("windows").as_array()) {
        snapshot.resources.windows.push_back(
            {text_under(window, "process"), reading_in(window.at("before")), reading_in(window.at("after"))});
    }
    return snapshot;
}

probe::Telemetry telemetry_from_json(const JsonValue& document) {
    require_format(document, probe::Telemetry::format);
    probe::Telemetry telemetry{.stalls = map_at(document, "stalls", durations_in),
                               .lock_waits = map_at(document, "lock_waits", durations_in),
                               .reactors = map_at(document, "reactors", reactor_in)};
    if (const JsonValue& accounts = document.at("accounts"); !accounts.is_null()) {
        telemetry.accounts = probe::Accounts{.dropped = number_at<std::uint64_t>(accounts, "dropped")};
    }
    return telemetry;
}

}  // namespace layerbench
