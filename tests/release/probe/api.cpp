// The probe library as a program written against the release uses it. Nothing here is run: it has to
// compile and link. Calls are checked rather than addresses, so an overload or a default may be added.
#include <layerbench/probe/asio.hpp>
#include <layerbench/probe/beast.hpp>
#include <layerbench/probe/export/dogstatsd.hpp>
#include <layerbench/probe/export/logger.hpp>
#include <layerbench/probe/export/metrics.hpp>
#include <layerbench/probe/export/prometheus.hpp>
#include <layerbench/probe/probe.hpp>
#include <layerbench/probe/tracker/asio.hpp>
#include <layerbench/probe/tracker/tracker.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <concepts>
#include <mutex>
#include <ostream>
#include <utility>

// The functions have external linkage, so that the linker must find all that they call.
namespace released_api {

namespace probe = layerbench::probe;
using namespace std::chrono_literals;
using Count = std::uint64_t;
using Maybe = std::optional<double>;
using Text = std::string_view;

/// Compiles if every value has exactly this type.
template <typename Type, std::same_as<Type>... Given>
void are(const Given&... /*values*/) {}

void contexts(probe::Recorder& recorder, Text text, const std::exception& error,
              const std::exception_ptr& thrown) {
    probe::Context context{recorder};
    context.fail(text);
    context.fail(text, text);
    context.fail(text, text, probe::Origin::here);
    context.fail(error);
    context.fail(thrown);
    context.fall_back();
    context.fall_back(text);
    context.fall_back(text, probe::Origin::upstream);
    context.set_succeeded(true);
    context.inc(text);
    context.inc(text, std::int64_t{3});
    context.note(text, text);
    context.finish();
    static_assert(noexcept(probe::Context{recorder}, context.fail(text, text), context.fail(error),
                           context.fail(thrown), context.fall_back(text), context.set_succeeded(true),
                           context.inc(text), context.note(text, text), context.finish()));

    const probe::Context& seen = context;
    are<bool>(seen.succeeded(), seen.recording());
    are<probe::Outcome>(seen.outcome(), probe::Outcome::success, probe::Outcome::fallback,
                        probe::Outcome::failure);
    are<Text>(seen.cause(), seen.message());
    for (const probe::Counter& counter : seen.counters()) {
        are<Text>(counter.name.view());
        are<std::int64_t>(counter.value);
    }
    for (const probe::Note& note : seen.notes()) are<Text>(note.key.view(), note.value.view());

    const probe::Scope scope{context};
    probe::current().inc(text);
    static_assert(std::same_as<decltype(probe::current()), probe::Context&>);
}

void recorders() {
    const probe::Recorder plain;
    probe::Recorder recorder{probe::RecorderOptions{.name = "orders", .enabled = false, .sample_period = 8}};
    recorder.set_enabled(true);
    are<probe::Snapshot>(plain.snapshot(), probe::run([] {}),
                         probe::run([](probe::Context&) {}, {.iterations = 10, .warmup = 1, .threads = 2}));
}

void snapshots(probe::Snapshot& total, const probe::Snapshot& snapshot, std::ostream& out) {
    total.merge(snapshot);
    are<probe::Snapshot>(snapshot.since(total));
    are<std::string>(snapshot.name, to_json(snapshot), probe::to_json(snapshot));
    out << snapshot << '\n';
    are<Count>(snapshot.count(), snapshot.successes(), snapshot.fallbacks(), snapshot.failures());

    const probe::Durations all = snapshot.overall();
    are<probe::Durations>(snapshot.durations.success, snapshot.durations.fallback, snapshot.durations.failure,
                          snapshot.durations[probe::Outcome::success]);
    are<Maybe>(all.min(), all.mean(), all.max(), all.deviation(), all.percentile(99.9));
    are<std::map<Count, Count>>(all.buckets);

    are<Count>(all.count, snapshot.causes.at("timeout").counts.failure, snapshot.from_upstream.total(),
               snapshot.notes.at("route").values.at("/").success, snapshot.notes.at("route").other.fallback);
    are<std::string>(snapshot.causes.at("timeout").example);
    are<std::int64_t>(snapshot.counters.at("rows").success.value, snapshot.counters.at("rows").total().value);
    are<Count>(snapshot.overflow.counters, snapshot.overflow.notes, snapshot.overflow.causes,
               snapshot.overflow.cut_texts);

    const probe::MemoryUse memory = snapshot.resources.memory().value();
    const probe::CpuUse cpu = snapshot.resources.cpu();
    are<std::int64_t>(memory.before_bytes, memory.after_bytes, memory.delta_bytes(), memory.peak_bytes,
                      cpu.user_ns, cpu.kernel_ns, cpu.total_ns());
    are<Maybe>(cpu.utilisation());
}

void traces(probe::Context& context, Text text) {
    are<bool>(context.trace().baggage.set(text, text));
    probe::Trace trace;
    are<bool>(trace.receive(text), trace.continued());
    trace.baggage.receive(text);
    are<std::string>(trace.id(), trace.traceparent(), trace.baggage.header());
    are<std::optional<std::string>>(trace.baggage.get(text));

    const probe::Report report{.outcome = probe::Outcome::fallback, .cause = "timeout", .duration = 1ms};
    are<std::string>(probe::to_server_timing(report), probe::to_server_timing(context.report()));
    are<std::optional<probe::Report>>(probe::parse_server_timing(text));
    context.adopt(report);
}

void trackers(Text name) {
    using probe::Source;
    const probe::Tracker plain;
    probe::Tracker tracker{probe::TrackerOptions{
        .name = "main",
        .sources = {Source::stalls, Source::locks, Source::dispatch, Source::operations, Source::process,
                    Source::heap, Source::reactors, Source::drops, Source::custom},
        .sample_period = 1s,
        .starved_after = 100ms}};
    tracker.on_event([](const probe::Observation& seen) {
        are<Text>(seen.name);
        are<Count>(seen.event.value);
        are<probe::EventKind>(seen.event.kind);
        are<std::optional<std::chrono::nanoseconds>>(seen.duration);
    });
    tracker.on_sample([](const probe::Telemetry&) {});
    tracker.on_error([](const std::exception_ptr&) {});
    tracker.add_gauge(name, [] { return 1.0; });
    tracker.start();
    tracker.flush();
    tracker.reset();
    tracker.stop();
    tracker.cancel();
    are<probe::Telemetry>(plain.telemetry());
    const probe::Accounts accounts = plain.accounts();
    are<Count>(accounts.produced, accounts.delivered, accounts.dropped, accounts.queued);

    const probe::Emitter emitter = tracker.emitter(name);
    emitter.start(Count{1});
    emitter.end(Count{1});
    emitter.record(Count{1});
    emitter.count_allocation(std::size_t{1});
    const probe::Operation operation{emitter, Count{1}};
    probe::timed(emitter, [] {})();

    probe::Mutex mutex{tracker.emitter(name)};
    probe::Mutex unwatched;
    const std::scoped_lock both{mutex, unwatched};

    const std::shared_ptr<probe::Reactor> reactor = tracker.reactor(name);
    reactor->connection_opened();
    reactor->request_served();
    reactor->connection_closed();
}

void telemetry(const probe::Telemetry& now, const std::string& name) {
    are<std::string>(now.name, probe::to_json(now));
    are<probe::Durations>(now.stalls.at(name), now.lock_waits.at(name), now.dispatch_delays.at(name),
                          now.operations.at(name));
    are<Count>(now.starved.at(name), now.events.at(name).count, now.events.at(name).sum);
    are<double>(now.gauges.at(name));
    are<std::optional<probe::Accounts>>(now.accounts);
    are<Count>(now.unpaired.overlaps, now.unpaired.collisions, now.unpaired.missing_starts,
               now.unpaired.stale, now.unpaired.malformed);

    const probe::ProcessSample& process = now.process.value();
    const probe::HeapSample& heap = now.heap.value();
    const probe::ReactorSample& reactor = now.reactors.at(name);
    are<std::int64_t>(process.user_ns, process.kernel_ns);
    are<Count>(process.voluntary_switches, process.involuntary_switches, heap.page_faults,
               reactor.open_connections, reactor.accepted_connections, reactor.requests);
    are<std::optional<std::int64_t>>(process.resident_bytes, reactor.cpu_ns, reactor.since_beat_ns);
    are<std::optional<Count>>(process.descriptors, heap.size_bytes, heap.used_bytes, heap.allocations,
                              heap.allocated_bytes);
}

void exporters(const probe::Telemetry& now, const probe::Snapshot& snapshot, Text address) {
    const probe::Metrics metrics = probe::metrics_of(now, snapshot, snapshot);
    are<std::string>(probe::to_prometheus(metrics));
    are<Text>(probe::prometheus_content_type);
    probe::log_metrics(metrics, [](const std::string&) {});
    probe::DogStatsd statsd{address};
    statsd.send(probe::metrics_of(now));
    are<Count>(statsd.dropped());
}

// The adapters are dear to instantiate, so only their signatures are checked.
using Executor = boost::asio::any_io_executor;
template <typename Value>
using Awaitable = boost::asio::awaitable<Value>;

template <typename Context>
concept AdaptsToAsio = requires(Context& context, probe::Recorder& recorder, const Executor& executor,
                                void (*handler)(int), const std::shared_ptr<probe::Reactor>& reactor) {
    requires std::invocable<decltype(probe::bind_context(context, handler)), int>;
    requires std::invocable<decltype(probe::bind_context(handler)), int>;
    requires std::convertible_to<decltype(probe::with_context(executor, context)), Executor>;
    requires std::convertible_to<decltype(probe::with_context(executor)), Executor>;
    requires std::same_as<decltype(probe::observe(recorder, std::declval<Awaitable<int>>())), Awaitable<int>>;
    requires std::same_as<decltype(probe::observe(recorder, std::declval<Awaitable<void>>())),
                          Awaitable<void>>;
    probe::LoopWatch{executor, reactor};
};
static_assert(AdaptsToAsio<probe::Context>);

template <typename Fields>
concept AdaptsToBeast = requires(probe::Context& context, Fields& outgoing, const Fields& incoming) {
    probe::write_request(context, outgoing);
    probe::read_request(context, incoming);
    probe::write_response(std::as_const(context), outgoing);
    requires std::same_as<decltype(probe::read_response(context, incoming)), std::optional<probe::Report>>;
};
static_assert(AdaptsToBeast<boost::beast::http::fields>);

}  // namespace released_api
