#include "harness/measure/cpu_account.hpp"

#include <algorithm>
#include <set>

namespace layerbench {

CpuAccountant::Reading CpuAccountant::read() const {
    Reading reading;
    for (const Server* server : servers_) {
        TreeUsage usage = server->tree().settle(50ms);
        reading.servers.cpu += usage.cpu;
        reading.servers.thread_cpu.merge(usage.thread_cpu);
        reading.servers.last_cpus.merge(usage.last_cpus);
    }
    reading.dependencies = servers_.front()->dependencies().cpu_ns();
    reading.harness = *read_clock(CLOCK_PROCESS_CPUTIME_ID);
    reading.host = read_host_load();
    return reading;
}

CpuAccount CpuAccountant::close(Duration outside_harness) const {
    const Reading after = read();
    const Setup& setup = servers_.front()->setup();
    CpuAccount account{.server = after.servers.cpu - before_.servers.cpu};

    // A server that was found running is taken to have run where its working threads were last seen.
    std::set<int> seen_on;
    for (const auto& [thread, cpu] : after.servers.thread_cpu) {
        const auto earlier = before_.servers.thread_cpu.find(thread);
        const Duration used = cpu - (earlier == before_.servers.thread_cpu.end() ? 0s : earlier->second);
        if (used <= 0s) continue;
        account.thread_ns.push_back(in_ns(used));
        seen_on.insert(after.servers.last_cpus.at(thread));
    }
    Placement placement = setup.cpus;
    const auto was_found = [](const Server* server) { return server->subject().spec.running_at.has_value(); };
    if (std::ranges::any_of(servers_, was_found) && !seen_on.empty())
        placement.server.assign(seen_on.begin(), seen_on.end());

    std::vector<OwnWork> ours{
        {placement.server, account.server},
        {placement.load, after.harness - before_.harness},
        {setup.profile.load.via.empty() ? placement.load : std::vector<int>{}, outside_harness}};
    for (const auto& [name, ns] : after.dependencies) {
        const double used_ns = account.dependency_ns[name] = ns - before_.dependencies.at(name);
        const bool is_pinned = setup.profile.dependencies.at(name).is_started();
        ours.push_back(
            {is_pinned ? setup.dependency_cpus() : std::vector<int>{}, from_seconds(used_ns / 1e9)});
    }
    account.server_interrupts = interrupts_due_to(ours.front(), before_.host, after.host, ours);
    account.intrusion =
        intrusion_between(before_.host, after.host, placement, siblings_of(placement.all()), ours);
    account.throttled_share =
        seconds(after.host.throttled - before_.host.throttled) / seconds(after.host.at - before_.host.at);
    return account;
}

}  // namespace layerbench
