#include "harness/system/cpu_meter.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "harness/system/files.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

/// A thread is marked as sleeping a moment before it leaves its CPU, which is when its clock catches up.
constexpr Duration time_to_leave_cpu = 10us;

/// One that has ended is not.
bool is_at_work(const Descriptor& stat_file) {
    std::array<char, 64> start{};  // Holds the id, the name in brackets, and the state.
    const ssize_t size = ::pread(stat_file.get(), start.data(), start.size(), 0);
    const std::string_view text(start.data(), std::max<ssize_t>(size, 0));
    const std::size_t name_end = text.rfind(") ");
    return name_end != std::string_view::npos && name_end + 2 < text.size() && is_working(text[name_end + 2]);
}

}  // namespace

CpuMeter::CpuMeter(const ProcessTree& tree) {
    for (const pid_t process : tree.processes()) {
        if (const auto clock = cpu_clock_of(process)) clocks_.push_back(*clock);
        for (const pid_t thread : threads_of(process)) {
            if (threads_.size() == most_threads) {
                clocks_.clear();
                return;
            }
            const std::string folder = fmt::format("/proc/{}/task/{}/", process, thread);
            threads_.push_back({Descriptor{::open((folder + "stat").c_str(), O_RDONLY | O_CLOEXEC)},
                                folder + "children", try_read(folder + "children")});
            ++threads_in_process_[process];
        }
    }
}

bool CpuMeter::knows_every_thread() const {
    const auto has_as_many_threads = [](const auto& process) {
        struct stat folder {};  // It has a link for each thread, besides its own two.
        return ::stat(fmt::format("/proc/{}/task", process.first).c_str(), &folder) == 0 &&
               folder.st_nlink == process.second + 2;
    };
    return !clocks_.empty() && std::ranges::all_of(threads_in_process_, has_as_many_threads) &&
           std::ranges::all_of(threads_, [](const Thread& thread) {
               return thread.children && try_read(thread.children_file) == thread.children;
           });
}

std::optional<Duration> CpuMeter::read() const {
    std::optional<Duration> total;
    for (const clockid_t clock : clocks_) {
        const auto time = read_clock(clock);
        if (!time) return std::nullopt;
        total = total.value_or(0s) + *time;
    }
    return total;
}

// Threads are read one after another, so work that one hands to another could slip past. But the one that
// handed it over moves the clock as it goes to sleep.
std::optional<Duration> CpuMeter::read_when_asleep(Duration limit) const {
    for (const auto deadline = Clock::now() + limit;;) {
        const auto before = read();
        if (!before) return std::nullopt;
        if (std::ranges::none_of(threads_, is_at_work, &Thread::stat)) {
            for (const auto until = Clock::now() + time_to_leave_cpu; Clock::now() < until;) continue;
            if (read() == before) return before;
        }
        if (Clock::now() >= deadline) return std::nullopt;
    }
}

}  // namespace layerbench
