// The far end of --load-via. It calls the harness back, loads that same address as it is told to, and
// ends when the connection does.
#include <future>

#include "harness/commands/commands.hpp"
#include "harness/profile/values.hpp"
#include "harness/remote/line.hpp"
#include "harness/remote/messages.hpp"
#include "harness/system/cpus.hpp"
#include "harness/system/host.hpp"
#include "harness/system/host_load.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {
namespace {

unsigned usable_cpus() {
    const auto allowed = static_cast<double>(allowed_cpus().size());
    return static_cast<unsigned>(std::clamp(cpu_quota().value_or(allowed), 1.0, allowed));
}

class Errands {
public:
    Errands(Line& line, std::string address) : line_{line}, address_{std::move(address)} {}

    void obey(const boost::json::object& order) {
        if (const auto* burst = order.if_contains("burst")) {
            loadgen::restart_sequence(order.at("sequence").to_number<std::uint64_t>());
            const Duration throttled = read_host_load(allowed_cpus()).throttled;
            boost::json::object report = to_message(run_burst(burst_in(*burst)));
            report["throttled_ns"] = (read_host_load(allowed_cpus()).throttled - throttled).count();
            return line_.send(report);
        }
        generator_.reset();
        if (!order.contains("workload")) return;
        loadgen::Workload workload = workload_in(order.at("workload"));
        workload.cancel = &cancel_;
        generator_.emplace(loadgen::Endpoint{address_, order.at("port").to_number<std::uint16_t>()},
                           workload);
    }

private:
    /// Load must not outlast the harness that asked for it.
    loadgen::Tally run_burst(const loadgen::Burst& burst) {
        auto tally = std::async(std::launch::async, [&] { return generator_.value().run(burst); });
        try {
            while (tally.wait_for(100ms) != std::future_status::ready) {
                throw_if_interrupted();
                if (line_.receive(0s)) throw LineBroken{"the harness gave up on this burst"};
            }
        } catch (...) {
            cancel_ = true;
            throw;
        }
        return tally.get();
    }

    Line& line_;
    std::string address_;
    std::atomic<bool> cancel_{false};
    std::optional<loadgen::Generator> generator_;
};

}  // namespace

ExitCode generate_command(const Options& options) {
    const loadgen::Endpoint harness{
        parse_option("ADDRESS", [&] { return parse_address(options.callback.at(0)); }),
        parse_option("PORT", [&] { return parse_port(options.callback.at(1)); })};
    raise_descriptor_limit();
    std::optional<Line> line;
    try {
        line.emplace(loadgen::start_connecting(harness));
        line->send(to_message(
            Greeting{.token = options.callback.at(2), .boot_id = own_boot_id(), .cpus = usable_cpus()}));
    } catch (const std::runtime_error& error) {
        throw UsageError{"cannot reach the harness at " + harness.authority() + ": " + error.what()};
    }
    try {
        for (Errands errands{*line, harness.address};; throw_if_interrupted()) {
            if (const auto order = line->receive(1s)) errands.obey(*order);
        }
    } catch (const LineBroken&) {
        return ExitCode::ok;
    }
}

}  // namespace layerbench
