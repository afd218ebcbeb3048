#include "harness/measure/ladder/ceiling_history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "base/text.hpp"
#include "harness/analysis/ladder/turns.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

constexpr std::size_t runs_kept = 9;
constexpr std::size_t runs_to_establish = 2;

}  // namespace

CeilingHistory::CeilingHistory(const Host& host, const Toolchain& toolchain, const Conditions& c,
                               std::size_t reply_bytes, const std::optional<TlsFacts>& tls) {
    std::string link;
    if (c.protocol != ProtocolKind::http1) link += fmt::format("|{} {}", name_of(c.protocol), c.streams);
    if (tls) link += fmt::format("|{} {}", tls->cipher, tls->key);
    if (c.unix_socket) link += "|unix";
    if (c.requests_per_connection) link += fmt::format("|{}", *c.requests_per_connection);
    const std::string key = fmt::format(
        "{}|{}|{}|{}|{}|{} {} {} {}|{} {} {} {} {} {}|{}|{}", host.cpu, host.kernel, toolchain.compiler,
        toolchain.flags, bundled_server().string(), c.method, c.headers.size(), c.body_bytes, reply_bytes,
        c.connections, c.pipeline, c.threads, c.load_threads, name_of(c.generator),
        c.rate_per_second.value_or(0), fmt::join(c.server_cpus, ","), fmt::join(c.load_cpus, ","));
    file_ = cache_dir() / "ceilings" /
            fingerprint(
                fmt::format("{}{}{}{}", key, link, fmt::join(c.load_via, "|"), c.traffic_hash.value_or("")));
    std::istringstream saved{try_read(file_, 4096).value_or("")};
    for (double rate = 0; saved >> rate;) rates_.push_back(rate);
}

std::string CeilingHistory::shortfall(const Turn& turn) const {
    if (rates_.size() < runs_to_establish || rate_of(turn) >= median(rates_) / 2) return {};
    return fmt::format(
        "the ceiling fell to {:.0f} req/s from the {:.0f} established on this host (if the host has "
        "changed, delete {})",
        rate_of(turn), median(rates_), file_.string());
}

void CeilingHistory::add(const std::vector<Turn>& clean) const {
    if (clean.empty()) return;
    std::vector<double> now(clean.size());
    std::ranges::transform(clean, now.begin(), rate_of);
    std::vector<double> rates = rates_;
    rates.push_back(median(now));
    if (rates.size() > runs_kept) rates.erase(rates.begin(), rates.end() - runs_kept);
    try {
        fs::create_directories(file_.parent_path());
        write_atomically(file_, fmt::format("{:.0f}\n", fmt::join(rates, "\n")));
    } catch (const std::system_error&) {
        // A cache that cannot be written costs later runs one check, and this run nothing.
    }
}

}  // namespace layerbench
