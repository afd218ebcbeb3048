#include "harness/load/remote_worker.hpp"

#include <future>

#include "base/errors.hpp"
#include "harness/load/message_channel.hpp"
#include "harness/load/messages.hpp"
#include "harness/system/cpu_sharing.hpp"
#include "harness/system/host.hpp"
#include "harness/system/host_load.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/generator.hpp"
#include "loadgen/sequence.hpp"

namespace layerbench {
namespace {

unsigned usable_cpus() {
    const auto allowed = static_cast<double>(allowed_cpus().size());
    return static_cast<unsigned>(std::clamp(cpu_quota().value_or(allowed), 1.0, allowed));
}

class RemoteWorker {
public:
    RemoteWorker(MessageChannel& channel, std::string address)
        : channel_{channel}, address_{std::move(address)} {}

    void obey(const boost::json::object& order) {
        if (const auto* burst = order.if_contains("burst"))
            return run_and_report(order, [&] { return generator_.value().run(burst_in(*burst)); });
        if (order.contains("log_in"))
            return run_and_report(order, [&] { return generator_.value().log_in(); });
        generator_.reset();
        if (!order.contains("workload")) return;
        loadgen::Workload workload = workload_in(order.at("workload"));
        workload.cancel = &cancel_;
        generator_.emplace(loadgen::Endpoint{address_, order.at("port").to_number<std::uint16_t>()},
                           workload);
    }

private:
    using Work = std::function<loadgen::Tally()>;

    void run_and_report(const boost::json::object& order, const Work& work) {
        loadgen::restart_sequence(order.at("sequence").to_number<std::uint64_t>());
        const Duration throttled = read_host_load().throttled;
        interrupts_.start();
        loadgen::Tally tally = run_while_wanted(work);
        // With CPUs to spare, the interrupts may have run on those.
        if (generator_.value().workload().threads >= allowed_cpus().size())
            tally.cpu = interrupts_.with_interrupts(tally.cpu);
        boost::json::object report = to_message(tally);
        report["throttled_ns"] = (read_host_load().throttled - throttled).count();
        channel_.send(report);
    }

    /// Load must not outlast the harness that asked for it.
    loadgen::Tally run_while_wanted(const Work& work) {
        auto tally = std::async(std::launch::async, work);
        try {
            while (tally.wait_for(100ms) != std::future_status::ready) {
                throw_if_interrupted();
                if (channel_.receive(0s)) throw ChannelBroken{"the harness gave up on this burst"};
            }
        } catch (...) {
            cancel_ = true;
            throw;
        }
        return tally.get();
    }

    MessageChannel& channel_;
    std::string address_;
    std::atomic<bool> cancel_{false};
    InterruptMeter interrupts_{allowed_cpus()};
    std::optional<loadgen::Generator> generator_;
};

}  // namespace

void work_for_harness(const loadgen::Endpoint& harness, const std::string& token) {
    raise_descriptor_limit();
    std::optional<MessageChannel> channel;
    try {
        channel.emplace(loadgen::start_connecting(harness));
        channel->send(to_message(Greeting{.token = token, .boot_id = own_boot_id(), .cpus = usable_cpus()}));
    } catch (const std::runtime_error& error) {
        throw UsageError{"cannot reach the harness at " + harness.authority() + ": " + error.what()};
    }
    try {
        for (RemoteWorker worker{*channel, harness.address};; throw_if_interrupted()) {
            if (const auto order = channel->receive(1s)) worker.obey(*order);
        }
    } catch (const ChannelBroken&) {
        return;
    }
}

}  // namespace layerbench
