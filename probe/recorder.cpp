#include "recorder.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "publisher.hpp"
#include "random.hpp"
#include "totals.hpp"

namespace layerbench::probe {
namespace {

struct alignas(64) Shard {
    bool try_lock() noexcept { return !busy.exchange(true, std::memory_order_acquire); }
    void lock() noexcept {
        while (!try_lock()) std::this_thread::yield();
    }
    void unlock() noexcept { busy.store(false, std::memory_order_release); }

    std::atomic<bool> busy{false};
    Totals totals{};
};

/// This CPU's shard is nearly always free. If its holder is a reader, or was preempted, another is.
[[gnu::noinline]] Shard& lock_any(std::vector<Shard>& shards, std::size_t home) noexcept {
    for (std::size_t tried = 1;; ++tried) {
        Shard& shard = shards[(home + tried) % shards.size()];
        if (shard.try_lock()) return shard;
        if (tried >= shards.size()) std::this_thread::yield();
    }
}

std::size_t shard_count() {
    return std::bit_ceil(static_cast<std::size_t>(std::clamp(::sysconf(_SC_NPROCESSORS_CONF), 2L, 32L)));
}

}  // namespace

struct Recorder::State {
    std::string name;
    std::vector<Shard> shards{shard_count()};
    const std::size_t shard_mask = shards.size() - 1;
    std::mutex reading;  ///< Readers take turns, so that they hold one shard between them.
    ResourceReading before = read_resources();
    std::optional<Publisher> publisher;
};

Recorder::Recorder(RecorderOptions options)
    : enabled_{options.enabled}, sample_period_{options.sample_period}, state_{std::make_unique<State>()} {
    if (sample_period_ == 0)
        throw std::invalid_argument{"probe: sample_period is 0; use 1 to record every operation"};
    state_->name = valid_utf8(options.name);
    if (options.publish) state_->publisher.emplace("snapshot", [this] { return to_json(snapshot()); });
}

Recorder::~Recorder() {
    state_->publisher.reset();
}

bool Recorder::draws() const noexcept {
    return one_in(sample_period_);
}

void Recorder::add(const Record& record, Outcome outcome) noexcept {
    const auto duration = clock_.between(record.start, clock_.now());
    const std::size_t home = static_cast<std::size_t>(::sched_getcpu()) & state_->shard_mask;
    Shard& shard = state_->shards[home].try_lock() ? state_->shards[home] : lock_any(state_->shards, home);
    shard.totals.add(record, outcome, duration);
    shard.unlock();
}

Snapshot Recorder::snapshot() const {
    Snapshot snapshot{.name = state_->name, .sample_period = sample_period_};
    const auto copy = std::make_unique<Totals>();
    const std::scoped_lock reading{state_->reading};
    for (Shard& shard : state_->shards) {
        {
            const std::scoped_lock lock{shard};
            *copy = shard.totals;
        }
        copy->add_to(snapshot);
    }
    snapshot.resources.windows = {{process_name(), state_->before, read_resources()}};
    return snapshot;
}

void Recorder::reset() {
    const auto empty = std::make_unique<Totals>();
    const std::scoped_lock reading{state_->reading};
    for (Shard& shard : state_->shards) {
        const std::scoped_lock lock{shard};
        shard.totals = *empty;
    }
    state_->before = read_resources();
}

}  // namespace layerbench::probe
