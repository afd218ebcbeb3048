#include "harness/measure/profile/own_costs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr std::size_t own_functions_kept = 60;
constexpr std::size_t lines_kept = 20;
constexpr std::size_t callers_kept = 2;
constexpr double least_flame_share = 0.003;

// Work is rare if it has this many samples, and they fall in this share of the volleys that chance would hit.
constexpr double fewest_samples_for_rare = 20;
constexpr double most_volleys_for_rare = 1.0 / 3;

using Markers = std::vector<std::pair<std::string, std::vector<std::string_view>>>;

/// The kind whose marker starts the name of the innermost frame that has any.
std::string first_marked(const SampledStack& stack, const Markers& markers, bool kernel_only) {
    for (const SampledFrame& frame : stack) {
        if (frame.is_own || (kernel_only && !frame.in_kernel)) break;
        const std::string_view name = std::string_view{frame.function}.substr(
            std::min(frame.function.find_first_not_of('_'), frame.function.size()));
        for (const auto& [kind, starts] : markers) {
            if (std::ranges::any_of(starts,
                                    [name](std::string_view start) { return name.starts_with(start); }))
                return kind;
        }
    }
    return "other";
}

SampledStack::const_iterator nearest_own(const SampledStack& stack) {
    return std::ranges::find(stack, true, &SampledFrame::is_own);
}

std::string frame_title(const SampledFrame& frame) {
    return frame.function.empty() ? library_name(frame.module) : frame.function;
}

/// The C library's debug information has "__GI___libc_open" for `open`.
std::string public_name(std::string_view function) {
    for (const std::string_view prefix : {"__GI_", "__libc_"}) {
        if (function.starts_with(prefix)) function.remove_prefix(prefix.size());
    }
    return std::string{function};
}

/// The library function that this frame called. A stripped library may name only what lies further in.
std::string via_below(const SampledStack& stack, SampledStack::const_iterator own) {
    if (own == stack.begin() || own[-1].in_kernel) return {};
    for (auto at = own; at != stack.begin() && at[-1].module == own[-1].module; --at) {
        if (!at[-1].function.empty()) return public_name(at[-1].function);
    }
    return library_name(own[-1].module);
}

using Lines = std::set<std::pair<std::string, std::string>>;

/// Adds the user's lines that run an event loop, and so have the whole framework below them.
void find_event_loops(const SampledStack& stack, Lines& loops) {
    const auto nearest = nearest_own(stack);
    const bool polls = std::any_of(stack.begin(), nearest, [](const SampledFrame& frame) {
        return frame.function.find("epoll_wait") != std::string::npos ||
               frame.function.find("epoll_pwait") != std::string::npos;
    });
    for (auto own = nearest; own != stack.end(); ++own) {
        // Without debug information a function has no lines, and its own work must not go with its loop.
        if (!own->is_own || (own->location.empty() && own->function != "main")) continue;
        const std::string via = own == nearest || own[-1].is_own ? "" : via_below(stack, own);
        const bool calls_back = via.ends_with("::run") || via.ends_with("_run") || via.ends_with("_loop") ||
                                via.ends_with("_dispatch");
        if (calls_back || (own == nearest && polls)) loops.emplace(own->function, own->location);
    }
}

struct Booked {
    const SampledStack* stack;
    SampledStack::const_iterator frame;
    double per_request;
    const Weight* weight;
};

SampledStack::const_iterator own_caller_of(const SampledStack& stack, SampledStack::const_iterator callee) {
    const auto caller = std::find_if(callee + 1, stack.end(), [](const SampledFrame& frame) {
        return frame.is_own && frame.function != "{lambda}";
    });
    return caller != stack.end() && caller->function == "main" ? stack.end() : caller;
}

template <typename Key>
std::pair<Key, double> dearest_of(const std::map<Key, double>& sums) {
    return *std::ranges::max_element(sums, {}, [](const auto& each) { return each.second; });
}

std::vector<Caller> dearest_callers(std::vector<Booked> booked, double whole) {
    std::vector<Caller> callers;
    while (callers.size() < callers_kept) {
        std::map<std::pair<std::string, std::string>, double> sums;
        std::erase_if(booked, [](Booked& each) {
            each.frame = own_caller_of(*each.stack, each.frame);
            return each.frame == each.stack->end();
        });
        for (const Booked& each : booked)
            sums[{each.frame->function, each.frame->location}] += each.per_request;
        if (sums.empty()) break;
        const auto dearest = dearest_of(sums);
        if (dearest.second < whole / 4) break;
        callers.push_back({dearest.first.first, dearest.first.second, dearest.second / whole});
        std::erase_if(booked, [&](const Booked& each) {
            return std::pair{each.frame->function, each.frame->location} != dearest.first;
        });
    }
    return callers;
}

/// If these samples crowd into few volleys: about one in how many requests does the work.
std::optional<double> rarity_of(const std::vector<Booked>& booked, const ProfiledRounds& rounds) {
    double samples = 0;
    std::set<const double*> hit;
    double volleys = 0;
    double requests = 0;
    for (const ProfiledRound& round : rounds) {
        const std::vector<double>& ends = round.volley_ends;
        volleys += static_cast<double>(ends.size());
        requests += static_cast<double>(round.requests);
        for (const Booked& each : booked) {
            for (const double moment : each.weight->moments) {
                const auto end = std::ranges::lower_bound(ends, moment);
                if (end == ends.begin() || end == ends.end()) continue;
                hit.insert(&*end);
                ++samples;
            }
        }
    }
    if (samples < fewest_samples_for_rare) return std::nullopt;
    const double hit_share = static_cast<double>(hit.size()) / volleys;
    if (hit_share > most_volleys_for_rare * -std::expm1(-samples / volleys)) return std::nullopt;
    return requests / (volleys * -std::log1p(-hit_share));  // A volley may have held the work twice.
}

/// Of the mean wait of a request, of which most may not have waited at all.
double deviation_of(const Weight& waits, const ProfiledRounds& rounds) {
    std::uint64_t requests = 0;
    for (const ProfiledRound& round : rounds) requests += round.requests;
    const double if_even =
        waits.period * waits.period / static_cast<double>(std::max(requests, waits.samples));
    return std::sqrt(std::max(0.0, waits.squares - if_even)) / static_cast<double>(requests);
}

OwnLine line_of(const std::vector<Booked>& booked, const ProfiledRounds& rounds) {
    OwnLine line{.location = booked.front().frame->location, .one_in = rarity_of(booked, rounds)};
    std::map<std::string, double> by_via;
    for (const Booked& each : booked) {
        line.per_request += each.per_request;
        by_via[via_below(*each.stack, each.frame)] += each.per_request;
    }
    line.via = dearest_of(by_via).first;
    line.callers = dearest_callers(booked, line.per_request);
    return line;
}

/// The innermost function beyond the C library, or else in it.
SampledStack::const_iterator library_payer(const SampledStack& stack) {
    const auto beyond_c = std::ranges::find_if(stack, [](const SampledFrame& frame) {
        return !frame.in_kernel && (frame.is_own || !frame.is_inlined) &&
               library_name(frame.module) != "libc";
    });
    return beyond_c != stack.end() ? beyond_c : std::ranges::find(stack, false, &SampledFrame::in_kernel);
}

/// The call by which the stack sends, receives or polls, or its end. These are most of a server's time, so to
/// move one into another function must not look like a change.
SampledStack::const_iterator network_call_in(const SampledStack& stack) {
    const auto call = std::ranges::find(stack, false, &SampledFrame::in_kernel);
    if (call == stack.end() || library_name(call->module) != "libc") return stack.end();
    const auto is_named = [&](const char* part) { return call->function.find(part) != std::string::npos; };
    return std::ranges::any_of(std::array{"send", "recv", "writev", "epoll_"}, is_named) ? call : stack.end();
}

/// The frame that a stack is booked to, or its end.
SampledStack::const_iterator payer_of(const SampledStack& stack, CostBasis basis, Booking booking,
                                      const Lines& loops) {
    const auto own = nearest_own(stack);
    if (basis == CostBasis::instructions) return own != stack.end() ? own : stack.end() - 1;
    if (basis == CostBasis::waiting) return own != stack.end() ? own : library_payer(stack);
    // A stripped program may still export some names. What lies below those is not theirs.
    const bool is_others =
        own == stack.end() || loops.contains({own->function, own->location}) ||
        (own != stack.begin() && own[-1].function.empty() && own[-1].module == own->module);
    if (booking == Booking::whole_server) {
        const auto call = network_call_in(stack);
        return call != stack.end() ? call : is_others ? library_payer(stack) : own;
    }
    const std::string work = kernel_work_in(stack);
    return is_others || work == "TCP" || work == "epoll" || work == "scheduling" ? stack.end() : own;
}

/// Two builds of a program have different file names, which must not read as a change.
std::string payer_title(const SampledFrame& frame) {
    return frame.function.empty() && frame.module.starts_with('/') && !is_system_library(frame.module)
               ? "code without symbols"
               : public_name(frame_title(frame));
}

/// What was booked to one function.
struct Account {
    OwnCost cost;
    Weight weight;
    std::map<std::pair<std::string, std::string>, std::vector<Booked>> lines;  ///< By location and caller.
};

struct FlameTree {
    double ns = 0;
    bool own = false;
    std::map<std::string, FlameTree> called;
};

void flatten(const std::string& name, const FlameTree& tree, unsigned depth, double least_ns,
             std::vector<FlameNode>& nodes) {
    if (tree.ns < least_ns) return;
    nodes.push_back({depth, name, tree.ns, tree.own});
    for (const auto& [callee, below] : tree.called) flatten(callee, below, depth + 1, least_ns, nodes);
}

/// In the mean over the rounds.
double per_request_in(const ProfiledRounds& rounds, const ProfiledRound& round, const Weight& weight) {
    return weight.period / static_cast<double>(round.requests * rounds.size());
}

}  // namespace

std::string kernel_work_in(const SampledStack& stack) {
    static const Markers markers{
        {"page faults",
         {"handle_mm_fault", "do_user_addr_fault", "asm_exc_page_fault", "do_page_fault", "do_mem_abort",
          "do_vmi_munmap", "do_munmap", "vm_munmap"}},
        {"scheduling", {"schedule", "try_to_wake_up", "finish_task_switch", "do_futex", "do_nanosleep"}},
        {"epoll", {"ep_", "do_epoll", "eventfd_", "do_sys_poll", "do_select"}},
        {"TCP",
         {"tcp_", "ip_", "inet", "sock_", "net_rx", "netif_", "dev_queue", "unix_", "sys_send", "sys_recv",
          "sys_accept"}},
        {"files",
         {"vfs_", "do_sys_open", "filp_close", "fput", "do_sendfile", "do_fsync", "do_fcntl", "fcntl_"}}};
    return first_marked(stack, markers, true);
}

std::string socket_work_in(const SampledStack& stack) {
    static const Markers markers{
        {"waking", {"schedule", "try_to_wake_up", "wake_up", "finish_task_switch", "ep_poll_callback"}},
        {"polling", {"do_epoll", "ep_poll"}},
        {"sending", {"sys_send", "sock_sendmsg", "tcp_sendmsg", "unix_stream_sendmsg"}},
        {"receiving", {"sys_recv", "sock_recvmsg", "tcp_recvmsg", "unix_stream_recvmsg"}}};
    return first_marked(stack, markers, true);
}

std::string wait_in(const SampledStack& stack) {
    static const Markers markers{
        {"lock", {"futex", "do_futex", "pthread_", "lll_", "sem_", "locks_", "flock"}},
        {"sleep", {"do_nanosleep", "clock_nanosleep", "nanosleep"}},
        {"disk",
         {"io_schedule", "jbd2_", "vfs_fsync", "folio_wait", "submit_bio", "fsync", "fdatasync", "pread",
          "pwrite"}},
        {"call",
         {"sk_wait", "sk_stream_wait", "unix_stream", "inet_", "do_sys_poll", "do_select", "ep_poll", "pipe_",
          "anon_pipe_", "do_wait", "poll", "recv", "libc_recv", "connect", "select"}}};
    return first_marked(stack, markers, false);
}

OwnCosts own_costs_in(const ProfiledRounds& rounds, CostBasis basis, Booking booking) {
    Lines loops;
    for (const ProfiledRound& round : rounds) {
        for (const auto& [stack, weight] : round.stacks) find_event_loops(stack, loops);
    }
    OwnCosts costs;
    // Lambdas have no names to tell them apart, so each of their lines stands alone.
    std::map<std::array<std::string, 3>, Account> accounts;
    for (std::size_t index = 0; index < rounds.size(); ++index) {
        for (const auto& [stack, weight] : rounds[index].stacks) {
            const double cost = per_request_in(rounds, rounds[index], weight);
            costs.total_per_request += cost;
            const auto payer = payer_of(stack, basis, booking, loops);
            if (payer == stack.end()) continue;
            Account& account =
                accounts[{payer_title(*payer), basis == CostBasis::waiting ? wait_in(stack) : "",
                          payer->function == "{lambda}" ? payer->location : ""}];
            account.cost.per_request += cost;
            account.cost.rounds.resize(rounds.size());
            account.cost.rounds[index] += cost * static_cast<double>(rounds.size());
            account.weight += weight;
            const auto caller = booking == Booking::whole_server ? own_caller_of(stack, payer) : stack.end();
            account.lines[{payer->location, caller == stack.end() ? "" : caller->function}].push_back(
                {&stack, payer, cost, &weight});
        }
    }
    for (auto& [key, account] : accounts) {
        OwnCost& function = costs.functions.emplace_back(std::move(account.cost));
        function.function = key[0];
        function.kind = key[1];
        function.samples = account.weight.samples;
        if (basis == CostBasis::waiting) function.deviation = deviation_of(account.weight, rounds);
        for (const auto& [line, booked] : account.lines) function.lines.push_back(line_of(booked, rounds));
        sort_largest_first(function.lines, &OwnLine::per_request);
        function.lines.resize(std::min(function.lines.size(), lines_kept));
    }
    sort_largest_first(costs.functions, &OwnCost::per_request);
    if (basis != CostBasis::instructions)
        costs.functions.resize(std::min(costs.functions.size(), own_functions_kept));
    return costs;
}

std::map<std::string, double> kernel_shares_in(const ProfiledRounds& rounds,
                                               std::string (*kind_of)(const SampledStack&)) {
    std::map<std::string, double> shares;
    double all = 0;
    for (const ProfiledRound& round : rounds) {
        for (const auto& [stack, weight] : round.stacks) {
            if (!stack.front().in_kernel || stack.front().function.empty()) continue;
            shares[kind_of(stack)] += weight.period;
            all += weight.period;
        }
    }
    for (auto& [work, share] : shares) share /= all;
    return shares;
}

std::vector<FlameNode> flame_of(const ProfiledRounds& rounds) {
    FlameTree root;
    for (const ProfiledRound& round : rounds) {
        for (const auto& [stack, weight] : round.stacks) {
            const double ns = per_request_in(rounds, round, weight);
            FlameTree* at = &root;
            at->ns += ns;
            std::string last;
            for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
                const std::string name =
                    frame->in_kernel ? "kernel: " + kernel_work_in(stack) : frame_title(*frame);
                if ((frame->is_inlined && !frame->is_own) || name == last) continue;
                at = &at->called[last = name];
                at->ns += ns;
                at->own = frame->is_own;
            }
        }
    }
    std::vector<FlameNode> nodes;
    if (root.ns > 0) flatten("all", root, 0, least_flame_share * root.ns, nodes);
    return nodes;
}

}  // namespace layerbench
