#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <mutex>
#include <thread>

#include "harness/measure/counts/rings.hpp"
#include "harness/measure/counts/route_counts.hpp"
#include "harness/measure/counts/strace_lines.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

constexpr unsigned strace_window = 200;

/// Takes strace's log through a pipe, which no full disk or limit on a file's size can cut short. strace
/// writes a call when it begins, so the one that an idle server is blocked in is always on the same side of a
/// reading.
class SyscallCounter final : public EventCounter {
public:
    SyscallCounter() {
        if (::mkfifo(pipe().c_str(), 0600) != 0) throw_errno("creating " + pipe().string());
        log_ = {::open(pipe().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "opening " + pipe().string()};
        ::fcntl(log_.get(), F_SETPIPE_SZ, 1 << 20);
        // Otherwise a full pipe would stop strace, and the server with it, in the middle of a request.
        emptier_ = std::jthread{[this](const std::stop_token& stop) {
            for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) read();
        }};
    }

    [[nodiscard]] fs::path pipe() const { return folder_.path() / "trace"; }

    SourceTotals read() override {
        const std::scoped_lock lock{mutex_};
        for (ssize_t got = 0; (got = ::read(log_.get(), buffer_.data(), buffer_.size())) > 0;)
            lines_.add({buffer_.data(), static_cast<std::size_t>(got)});
        return lines_.totals();
    }

    /// Comes before any totals.
    void watch_rings_of(const ProcessTree& tree) { tree_ = &tree; }

    Totals totals() override {
        Totals all{{key_of(Metric::syscalls_per_request), calls()}};
        if (const auto operations = rings_.read(*tree_))
            all[key_of(Metric::ring_operations_per_request)] = *operations;
        return all;
    }

    void name(std::map<std::size_t, Source>& sources) override {
        const std::scoped_lock lock{mutex_};
        for (auto& [number, source] : sources) source.name = lines_.name_of(number);
    }

    bool has_seen(std::string_view call) {
        const std::scoped_lock lock{mutex_};
        for (std::size_t source = 0; source < lines_.totals().size(); ++source) {
            if (lines_.name_of(source) == call) return true;
        }
        return false;
    }

    double calls() {
        double sum = 0;
        for (const EventTotal& total : read()) sum += static_cast<double>(total.count);
        return sum;
    }

private:
    ScratchDir folder_;
    Descriptor log_;
    std::mutex mutex_;
    std::array<char, 16'384> buffer_{};
    StraceLines lines_;
    const ProcessTree* tree_ = nullptr;
    RingMeter rings_;
    std::jthread emptier_;
};

}  // namespace

CountSamples count_syscalls(Launcher& launcher, const Subject& subject, CountPlan plan) {
    if (!find_program("strace")) throw Uncountable{"strace is not installed: sudo apt-get install strace"};
    if (subject.traits.busy_polls)
        throw Uncountable{"the server never goes idle, so its syscalls go by time and not by requests"};
    SyscallCounter counter;
    // Raw arguments keep the request, and any secret in it, out of the log.
    const auto running = launcher.start(
        subject, {.wrapper = {"strace", "-f", "-qq", "-e", "raw=all", "-o", counter.pipe()}, .slowdown = 3});
    counter.watch_rings_of(running->tree());
    Pacer pacer{*running};
    CountSamples samples = count_routes(*running, pacer, counter, plan.patience, strace_window);
    const double before = counter.calls();
    if (before == 0) throw Uncountable{"strace recorded nothing: see layerbench doctor"};
    pacer.send(3);
    if (counter.calls() < before + 3)
        throw std::runtime_error{
            "strace's log ended while the server went on, so its count would be too low. Run it again."};
    if (counter.has_seen("io_uring_enter"))
        samples.caveat =
            "It works through io_uring, where one syscall may stand for many operations. So fewer syscalls "
            "need "
            "not be less work.";
    return samples;
}

}  // namespace layerbench
