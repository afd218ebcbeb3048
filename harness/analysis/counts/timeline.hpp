#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "harness/model/count_samples.hpp"

namespace layerbench {

struct EventTotal {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
};

/// Running totals, by the number of their source. A later reading may have more sources.
using SourceTotals = std::vector<EventTotal>;

/// What each source did from one reading of a counter to the next.
class Timeline {
public:
    explicit Timeline(SourceTotals start) : last_{std::move(start)} {}

    /// Adds a reading, which ends one request or a wait with none in flight.
    void add(SpellName spell, bool with_request, double seconds, SourceTotals totals);

    [[nodiscard]] const std::map<SpellName, Spell>& spells() const { return spells_; }

    /// Those that did anything, by their number. They have no name yet.
    [[nodiscard]] std::map<std::size_t, Source> sources() const;

private:
    struct Step {
        SpellName spell;
        bool with_request;
        unsigned requests_before;  ///< In its spell.
    };

    struct Rise {
        std::size_t step;
        EventTotal by;
    };

    [[nodiscard]] Source summarize(const std::vector<Rise>& rises) const;

    SourceTotals last_;
    std::vector<Step> steps_;
    std::vector<std::vector<Rise>> rises_;  ///< By source.
    std::map<SpellName, Spell> spells_;
};

}  // namespace layerbench
