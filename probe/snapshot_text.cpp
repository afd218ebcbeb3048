#include <iomanip>
#include <ostream>
#include <sstream>

#include "snapshot.hpp"

namespace layerbench::probe {
namespace {

std::string with_decimals(double value, int decimals) {
    std::ostringstream text;
    text << std::fixed << std::setprecision(decimals) << value;
    return text.str();
}

std::string time_text(std::optional<double> ns) {
    if (!ns) return "-";
    if (*ns < 1e3) return with_decimals(*ns, 0) + " ns";
    if (*ns < 1e6) return with_decimals(*ns / 1e3, 1) + " us";
    return *ns < 1e9 ? with_decimals(*ns / 1e6, 1) + " ms" : with_decimals(*ns / 1e9, 2) + " s";
}

std::string megabytes(std::int64_t bytes) {
    return with_decimals(static_cast<double>(bytes) / 1e6, 1) + " MB";
}

void print_row(std::ostream& out, std::string_view name, const Durations& times) {
    out << std::left << std::setw(9) << name << std::right << std::setw(10) << times.count;
    for (const auto ns : {times.min(), times.mean(), times.max(), times.deviation(), times.percentile(50),
                          times.percentile(90), times.percentile(95), times.percentile(99)}) {
        out << std::setw(10) << time_text(ns);
    }
    out << '\n';
}

void print_resources(std::ostream& out, const Resources& resources) {
    if (const auto memory = resources.memory()) {
        out << "memory: " << megabytes(memory->before_bytes) << " before, " << megabytes(memory->after_bytes)
            << " after, " << megabytes(memory->delta_bytes()) << " delta, " << megabytes(memory->peak_bytes)
            << " peak\n";
    }
    const CpuUse cpu = resources.cpu();
    if (const auto cores = cpu.utilisation()) {
        out << "CPU: " << time_text(cpu.user_ns) << " user, " << time_text(cpu.kernel_ns) << " kernel, "
            << time_text(cpu.total_ns()) << " total, " << with_decimals(*cores * 100, 0) << "% of a core\n";
    }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Snapshot& snapshot) {
    std::ostringstream text;  // Leaves the flags of `out` alone.
    text << printable(snapshot.name);
    if (snapshot.sample_period != 1) text << " (sampled 1 in " << snapshot.sample_period << ")";
    text << "\noutcome  ";
    for (const char* title : {"count", "min", "mean", "max", "deviation", "p50", "p90", "p95", "p99"}) {
        text << std::setw(10) << title;
    }
    text << '\n';
    print_row(text, "all", snapshot.overall());
    for (const Outcome outcome : all_outcomes) print_row(text, name_of(outcome), snapshot.durations[outcome]);

    for (const auto& [name, cause] : snapshot.causes) {
        text << "cause " << printable(name) << ": " << cause.counts.failure << " failed, "
             << cause.counts.fallback << " fell back";
        text << (cause.example.empty() ? "" : " (" + printable(cause.example) + ")") << '\n';
    }
    if (const auto upstream = snapshot.from_upstream.total(); upstream != 0)
        text << "began upstream: " << upstream << '\n';
    for (const auto& [name, sums] : snapshot.counters)
        text << "counter " << printable(name) << ": " << sums.total().value << '\n';
    for (const auto& [key, note] : snapshot.notes) {
        text << "note " << printable(key) << ":";
        for (const auto& [value, counts] : note.values)
            text << ' ' << printable(value) << " (" << counts.total() << ')';
        if (note.other.total() != 0) text << " and others (" << note.other.total() << ')';
        text << '\n';
    }
    if (const Overflow& lost = snapshot.overflow; lost.total() != 0) {
        text << "no room for " << lost.counters << " counter updates, " << lost.notes << " notes and "
             << lost.causes << " causes; " << lost.cut_texts << " texts were cut\n";
    }
    print_resources(text, snapshot.resources);
    return out << text.str();
}

}  // namespace layerbench::probe
