#include "tests/support/saved_results.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>

#include "harness/analysis/analyse.hpp"

namespace layerbench::testing {
namespace {

std::string loss_between(const boost::json::value& old, const boost::json::value& now, double tolerance) {
    if (old.is_object() && now.is_object()) {
        for (const auto& item : old.get_object()) {
            const boost::json::value* kept = now.get_object().if_contains(item.key());
            const std::string loss =
                kept == nullptr ? " is gone" : loss_between(item.value(), *kept, tolerance);
            if (!loss.empty()) return "." + std::string{item.key()} + loss;
        }
        return {};
    }
    if (old.is_array() && now.is_array() && old.get_array().size() == now.get_array().size()) {
        for (std::size_t i = 0; i < old.get_array().size(); ++i) {
            const std::string loss = loss_between(old.at(i), now.at(i), tolerance);
            if (!loss.empty()) return "[" + std::to_string(i) + "]" + loss;
        }
        return {};
    }
    // Boost 1.81 does not always parse a number to the nearest double.
    const bool same = old.is_number() && now.is_number()
                          ? std::abs(old.to_number<double>() - now.to_number<double>()) <=
                                tolerance * std::abs(old.to_number<double>())
                          : old == now;
    return same ? "" : " was " + boost::json::serialize(old) + " and is " + boost::json::serialize(now);
}

}  // namespace

std::string first_loss(const std::string& old_json, const std::string& new_json, double tolerance) {
    return loss_between(boost::json::parse(old_json), boost::json::parse(new_json), tolerance);
}

Result analysed_again(const Result& saved) {
    Result result = saved;
    result.runs.clear();
    result.verdict.reset();
    result.calibration.reset();
    for (const Run& run : saved.runs) add_analysis(result, analyse(run.samples(), run.rule.value()));
    if (!result.valid) result.verdict.reset();
    return result;
}

ServerResult with_every_turn(const Run& run, const std::string& name) {
    ServerSamples server = *run.server(name);
    for (Turn& turn : server.turns) turn.contaminated.clear();
    return analyse({.conditions = run.conditions, .servers = {server}}, {}).run.servers.at(0);
}

}  // namespace layerbench::testing
