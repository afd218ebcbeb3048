#pragma once

#include <array>
#include <span>

#include "record.hpp"
#include "snapshot.hpp"

namespace layerbench::probe {

/// The first `Capacity` keys to arrive, each with its entry.
template <typename KeyText, typename Entry, std::size_t Capacity>
class BoundedTable {
public:
    struct Row {
        KeyText key;
        Entry entry;
    };

    /// Null when the key is new and the table is full.
    Entry* find_or_add(const KeyText& key) noexcept {
        for (std::size_t i = 0; i < size_; ++i) {
            if (rows_[i].key == key) return &rows_[i].entry;
        }
        if (size_ == Capacity) return nullptr;
        rows_[size_].key = key;
        return &rows_[size_++].entry;
    }

    [[nodiscard]] std::span<const Row> rows() const noexcept { return {rows_.data(), size_}; }

private:
    std::size_t size_ = 0;
    std::array<Row, Capacity> rows_{};
};

/// The sums over many records, in fixed memory.
class Totals {
public:
    void add(const Record& record, Outcome outcome, std::chrono::nanoseconds duration) noexcept;
    void add_to(Snapshot& snapshot) const;

private:
    void add_details(const Record& record, Outcome outcome) noexcept;

    using Counts = ByOutcome<std::uint64_t>;
    struct CauseTotals {
        Counts counts;
        Message example;
    };
    struct NoteTotals {
        Counts other;
        BoundedTable<Value, Counts, 16> values;
    };

    Overflow overflow_;
    Counts from_upstream_;
    ByOutcome<DurationTally> durations_;
    BoundedTable<Value, CauseTotals, 32> causes_;
    BoundedTable<Key, ByOutcome<Sum>, 32> counters_;
    BoundedTable<Key, NoteTotals, 32> notes_;
};

}  // namespace layerbench::probe
