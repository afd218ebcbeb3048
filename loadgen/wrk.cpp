#include "loadgen/wrk.hpp"

#include <fmt/format.h>

#include <set>
#include <sstream>

#include "loadgen/sequence.hpp"
#include "loadgen/user.hpp"

namespace layerbench::loadgen {
namespace {

constexpr std::string_view marker = "layerbench-report ";

// More than one wrk thread can send in a second.
constexpr std::uint64_t numbers_per_thread_second = 2'000'000;

// wrk goes round and round a stock of prepared requests. To stand for a scenario, the stock must hold each
// different request many times.
constexpr std::size_t stock_size = 65'536;
constexpr double most_different_requests = 4096;
constexpr std::size_t longest_stocked_request = 1024;

double different_requests(const Scenario& scenario) {
    double total = 0;
    for (const Route& route : scenario.routes) {
        std::set<unsigned> used;
        double combinations = 1;
        for (const Slot& slot : route.request.slots) {
            if (slot.kind == Slot::Kind::variable && used.insert(slot.index).second)
                combinations *= static_cast<double>(scenario.variables[slot.index].rows);
        }
        total += combinations;
    }
    return total;
}

std::vector<std::size_t> sequence_offsets(const Scenario& scenario) {
    std::vector<std::size_t> offsets;
    if (!scenario.has(Slot::Kind::sequence)) return offsets;
    Call call;
    std::string bytes;
    User{scenario, 0}.write(call, bytes);
    const std::string number = std::to_string(call.sequence);
    for (auto at = bytes.find(number); at != std::string::npos; at = bytes.find(number, at + number.size()))
        offsets.push_back(at);
    return offsets;
}

}  // namespace

std::string beyond_wrk(const Scenario& scenario) {
    if (scenario.entries().size() < scenario.routes.size())
        return "wrk cannot tell its connections apart, which a login or a then step needs";
    for (unsigned route = 0; route < scenario.routes.size(); ++route) {
        if (scenario.routes[route].request.is_head()) return "wrk waits for a body after HEAD";
        if (!scenario.routes[route].expectation.failures.empty())
            return "wrk cannot tell expected failures from others";
        if (scenario.is_one_request()) return {};
        if (scenario.routes[route].expectation.status >= 400)
            return "wrk cannot check each reply's own status";
        if (example_of(scenario, route).size() > longest_stocked_request)
            return "wrk would need too many long requests prepared";
    }
    if (scenario.has(Slot::Kind::sequence)) return "wrk cannot number requests that vary";
    if (different_requests(scenario) > most_different_requests)
        return "wrk would repeat a part of the variables' values, and so flatter a cache";
    return {};
}

std::string beyond_wrk(const Link& link) {
    if (link.protocol != ProtocolKind::http1) return "wrk speaks only HTTP/1.1";
    if (link.tls && !link.tls->client_cert.empty()) return "wrk has no client certificate";
    if (link.tls && (link.tls->sni != TlsSettings{}.sni || link.tls->alpn))
        return "wrk cannot choose its SNI or ALPN";
    return {};
}

std::string wrk_requests(const Workload& workload) {
    const User user{workload.scenario, 0};
    Order order{workload.scenario, workload.seed};
    std::string file;
    for (std::size_t left = workload.scenario.is_one_request() ? 1 : stock_size; left > 0; --left) {
        Call call = order.next();
        std::string request;
        user.write(call, request);
        file.append(std::to_string(request.size())).append("\n").append(request);
    }
    return file;
}

std::string_view wrk_script() {
    return R"lua(
local threads = 0

-- Over TLS the URL names localhost, for the sake of SNI. Load still goes to the server's own address.
local resolve = wrk.resolve
function wrk.resolve(host, service)
  resolve(os.getenv("LAYERBENCH_ADDRESS") or host, service)
end

function setup(thread)
  thread:set("index", threads)
  threads = threads + 1
end

-- Arguments: file of requests, pipeline depth, first number, numbers per thread, digits, then the
-- offsets of the sequence number in the first request. In the file, each request follows a line with its length.
function init(args)
  local file = assert(io.open(args[1], "rb"))
  local requests = {}
  for length in file:lines() do requests[#requests + 1] = file:read(tonumber(length)) end
  file:close()
  local bytes, depth = requests[1], tonumber(args[2])

  if #requests > 1 then
    local at = index * 7919 % #requests
    local function following()
      at = at % #requests + 1
      return requests[at]
    end
    request = depth == 1 and following or function()
      local batch = {}
      for i = 1, depth do batch[i] = following() end
      return table.concat(batch)
    end
    return
  end

  if #args == 5 then
    -- With no request() defined, wrk builds its request once, through wrk.format.
    local batch = bytes:rep(depth)
    wrk.format = function() return batch end
    return
  end

  local parts, from = {}, 1
  for i = 6, #args do
    parts[#parts + 1] = bytes:sub(from, tonumber(args[i]))
    from = tonumber(args[i]) + tonumber(args[5]) + 1
  end
  parts[#parts + 1] = bytes:sub(from)
  local number = tonumber(args[3]) + index * tonumber(args[4])
  request = function()
    local batch = {}
    for i = 1, depth do
      batch[i] = table.concat(parts, string.format("%.0f", number))
      number = number + 1
    end
    return table.concat(batch)
  end
end

function done(summary, latency)
  local cpu_us = os.clock() * 1e6
  local errors = summary.errors
  local p50, p99, p999, mean = 0, 0, 0, 0
  if summary.requests > errors.timeout then
    p50, p99, mean = latency:percentile(50), latency:percentile(99), latency.mean
    p999 = latency:percentile(99.9)
  end
  io.write(string.format("\nlayerbench-report" .. (" %.0f"):rep(13) .. "\n",
    summary.duration, cpu_us, summary.requests, summary.bytes,
    errors.connect, errors.read, errors.write, errors.status, errors.timeout, p50, p99, mean, p999))
end
)lua";
}

std::vector<std::string> wrk_arguments(const Endpoint& endpoint, const Workload& workload,
                                       std::chrono::seconds duration, const WrkFiles& files) {
    const auto offsets = sequence_offsets(workload.scenario);
    const std::uint64_t per_thread = offsets.empty() ? 0 : numbers_per_thread_second * (duration.count() + 1);
    // wrk sets aside 8 MB of address space for each second of timeout, and no reply outlasts the turn.
    const auto timeout = std::min(std::chrono::ceil<std::chrono::seconds>(workload.timeout),
                                  duration + std::chrono::seconds{1});
    std::vector<std::string> arguments{"wrk",
                                       fmt::format("--threads={}", workload.threads),
                                       fmt::format("--connections={}", workload.connections),
                                       fmt::format("--duration={}s", duration.count()),
                                       fmt::format("--timeout={}s", timeout.count()),
                                       "--script=" + files.script.string(),
                                       workload.link.tls ? fmt::format("https://localhost:{}/", endpoint.port)
                                                         : "http://" + endpoint.authority() + "/",
                                       "--",
                                       files.requests.string(),
                                       std::to_string(workload.pipeline),
                                       std::to_string(reserve_sequence(per_thread * workload.threads)),
                                       std::to_string(per_thread),
                                       std::to_string(sequence_digits)};
    for (const std::size_t offset : offsets) arguments.push_back(std::to_string(offset));
    return arguments;
}

bool leaves_out_most_waiting(const WrkReport& report, unsigned connections) {
    // Even a saturated wrk spends about half of each connection's time waiting for a reply that it times.
    const Duration timed = report.mean_latency * static_cast<std::int64_t>(report.requests);
    return timed * 5 < report.elapsed * connections;
}

std::optional<WrkReport> parse_wrk_report(std::string_view output) {
    const std::size_t start = output.rfind(marker);
    if (start == std::string_view::npos) return std::nullopt;
    std::istringstream record{std::string{output.substr(start + marker.size())}};
    WrkReport report;
    std::int64_t elapsed_us = 0;
    std::int64_t cpu_us = 0;
    std::int64_t p50_us = 0;
    std::int64_t p99_us = 0;
    std::int64_t mean_us = 0;
    std::int64_t p999_us = 0;
    if (!(record >> elapsed_us >> cpu_us >> report.requests >> report.bytes >> report.connect_errors >>
          report.read_errors >> report.write_errors >> report.status_errors >> report.timeouts >> p50_us >>
          p99_us >> mean_us >> p999_us)) {
        return std::nullopt;
    }
    using std::chrono::microseconds;
    report.elapsed = microseconds{elapsed_us};
    report.cpu = microseconds{cpu_us};
    report.mean_latency = microseconds{mean_us};
    if (p50_us > 0 && p99_us >= p50_us && p999_us >= p99_us) {
        report.p50 = microseconds{p50_us};
        report.p99 = microseconds{p99_us};
        report.p999 = microseconds{p999_us};
    }
    return report;
}

}  // namespace layerbench::loadgen
