// Clients on a slow network: replies that they are slow to take, and requests that they are slow to send.

#include <algorithm>
#include <map>

#include "harness/measure/checks/clientele.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

/// The kernel takes about half as much for a narrow connection, and a little over 200 kB for a Unix socket.
constexpr std::size_t bytes_to_fill_tcp = 110'000;
constexpr std::size_t bytes_to_fill_unix = 250'000;

/// Where small segments get lost at a full window, the sender's buffer grows to several times that.
constexpr std::size_t bytes_of_a_pipeline = 450'000;
constexpr Duration longest_filling = 250ms;

/// What each slow reader asks for, and how many of them there are.
struct SlowReading {
    loadgen::Workload workload;
    unsigned requests = 1;
    unsigned readers = 1;
};

SlowReading slow_reading_for(const Clientele& clientele, const ClientPlan& plan, unsigned most_pipelined) {
    SlowReading reading{clientele.workload()};
    const bool has_streams = runs_on_http2(reading.workload.link.protocol);
    const std::size_t bytes =
        clientele.checked().server->endpoint().is_unix() ? bytes_to_fill_unix : bytes_to_fill_tcp;
    if (plan.reply_bytes < bytes) {
        const auto in_time =
            static_cast<std::size_t>(longest_filling / std::max<Duration>(plan.reply_time, 1us));
        reading.requests = static_cast<unsigned>(std::clamp<std::size_t>(
            std::min(bytes_of_a_pipeline / plan.reply_bytes + 1, in_time), 1, most_pipelined));
    }
    if (!has_streams && reading.requests * plan.reply_bytes < bytes)
        throw UnfitStep{"its replies are too small or too slow to fill a connection"};
    (has_streams ? reading.workload.streams : reading.workload.pipeline) = reading.requests;
    // Flow control holds back a reply of any size.
    reading.workload.window_bytes =
        static_cast<unsigned>(std::clamp<std::size_t>(plan.body_bytes / 4, 1, narrow_window_bytes));
    const auto that_fit = longest_filling / 2 / std::max<Duration>(reading.requests * plan.reply_time, 1us);
    reading.readers = static_cast<unsigned>(std::clamp<Duration::rep>(that_fit, 1, clientele.few()));
    return reading;
}

/// How many of these requests it answers a client that pipelines them and reads at once. Browsers do not
/// pipeline, so a server need not bear it, and it may end a connection after some number.
unsigned depth_borne(const Clientele& clientele, const ClientPlan& plan, SlowReading reading) {
    if (reading.requests == 1 || reading.workload.link.protocol != ProtocolKind::http1)
        return reading.requests;
    reading.workload.window_bytes.reset();
    loadgen::SteppedClients client = clientele.connected(1, std::move(reading.workload));
    client.ask(plan.download, reading.requests);
    for (std::uint64_t answered = 0; !client.finish(30ms + 4 * plan.reply_time);) {
        // It may only have waited for a CPU.
        clientele.let_rest(plan.limit());
        client.finish(0s);
        if (std::exchange(answered, client.tally().requests) == client.tally().requests)
            throw UnfitStep{"its replies are too small to fill a connection, and it takes no long pipeline"};
    }
    return std::max(static_cast<unsigned>(client.tally().requests), 1U);
}

/// With `lingers`, they also wait for memory to be read and for other clients to be served.
void take_slow_reading(const Clientele& clientele, const ClientPlan& plan, SlowReading reading,
                       bool lingers) {
    const Footprint at_first = lingers ? clientele.footprint_after(plan.download) : Footprint{};
    loadgen::SteppedClients readers = clientele.connected(reading.readers, std::move(reading.workload));
    const std::uint64_t earlier_replies = readers.tally().requests;
    double cpu_ns = -clientele.cpu_ns();
    readers.ask(plan.download, reading.requests);
    while (readers.send()) clientele.let_rest(plan.patience());
    pause_for(2 * plan.reply_time);  // A server that waits for something else is at rest meanwhile.
    cpu_ns += clientele.cpu_ns();
    if (lingers) {
        clientele.add_memory(Metric::slow_reader_resident_bytes, at_first, reading.readers);
        clientele.add(Metric::slow_reader_wait_us, clientele.longest_wait());
    }
    cpu_ns -= clientele.cpu_ns();
    clientele.finish(readers);
    cpu_ns += clientele.cpu_ns();
    const std::uint64_t replies = std::max<std::uint64_t>(readers.tally().requests - earlier_replies, 1);
    clientele.add(Metric::slow_reader_cpu_ns_per_reply, cpu_ns / static_cast<double>(replies));
    readers.leave();
}

/// In pieces that double from a few bytes, so that they end within the headers as well as within a body. The
/// last byte is one of its own.
std::size_t next_piece(std::size_t last, std::size_t unsent, std::size_t whole) {
    return std::max<std::size_t>(std::min({2 * last, std::max<std::size_t>(whole / 32, 16), unsent - 1}), 1);
}

/// `between` is called after each piece but the last, with its number.
void send_in_pieces(const Clientele& clientele, const ClientPlan& plan, loadgen::SteppedClients& senders,
                    const std::function<void(std::size_t)>& between) {
    senders.ask(plan.upload);
    const std::size_t whole = senders.unsent();
    for (std::size_t piece = 4, number = 0; senders.unsent() > 0; ++number) {
        piece = next_piece(piece, senders.unsent(), whole);
        if (!senders.send(piece)) break;
        clientele.let_rest(50ms);
        if (senders.unsent() > 0) between(number);
    }
    clientele.finish(senders);
}

/// They stop near the start of their requests, and before the end.
void hold_requests_back(const Clientele& clientele, const ClientPlan& plan) {
    const Footprint at_first = clientele.footprint_after(plan.upload);
    loadgen::SteppedClients senders = clientele.connected(clientele.few(), clientele.workload());
    Wait wait;
    const auto look = [&] {
        clientele.add_memory(Metric::slow_sender_resident_bytes, at_first, clientele.few());
        if (!wait.gave_up) wait = clientele.longest_wait();
        clientele.add(Metric::slow_sender_wait_us, wait);
    };
    send_in_pieces(clientele, plan, senders, [&](std::size_t piece) {
        if (piece == 0 || senders.unsent() == 1) look();
    });
    if (!clientele.checked().series.contains(Metric::slow_sender_wait_us))
        throw UnfitStep{"no part of its request can be held back"};
    senders.leave();
}

void time_slow_sending(const Clientele& clientele, const ClientPlan& plan) {
    loadgen::SteppedClients senders = clientele.connected(clientele.few(), clientele.workload());
    const double before = clientele.cpu_ns();
    send_in_pieces(clientele, plan, senders, [](std::size_t /*piece*/) {});
    clientele.add(Metric::slow_sender_cpu_ns_per_request, (clientele.cpu_ns() - before) / clientele.few());
    senders.leave();
}

}  // namespace

void read_slowly(CheckedServers& servers, const StepPlan& plan) {
    const ClientPlan& clients = plan.clients;
    std::map<const CheckedServer*, unsigned> depths;
    const auto take_round = [&](Clientele& clientele, std::size_t round) {
        unsigned& depth = depths[&clientele.checked()];
        if (round == 0)
            depth =
                depth_borne(clientele, clients, slow_reading_for(clientele, clients, clients.most_pipelined));
        take_slow_reading(clientele, clients, slow_reading_for(clientele, clients, depth), round == 0);
    };
    take_client_rounds(servers, plan, CheckStep::read_slowly, {.fewest = 3, .most = 7, .time = 80ms},
                       take_round);
}

void send_slowly(CheckedServers& servers, const StepPlan& plan) {
    const auto take_round = [&](Clientele& clientele, std::size_t round) {
        round == 0 ? hold_requests_back(clientele, plan.clients) : time_slow_sending(clientele, plan.clients);
    };
    take_client_rounds(servers, plan, CheckStep::send_slowly, {.fewest = 4, .most = 8, .time = 50ms},
                       take_round);
}

}  // namespace layerbench
