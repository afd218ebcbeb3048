#pragma once

#include "harness/measure/counts/pacer.hpp"
#include "probe/shim/ledger.hpp"

namespace layerbench {

/// The ledger, and the environment that makes a server's processes write to it.
class Shim {
public:
    Shim();
    Shim(Shim&&) = delete;
    ~Shim();

    [[nodiscard]] shim::Ledger& ledger() const { return *ledger_; }

    /// Throws Uncountable for a subject that the shim cannot be put into.
    [[nodiscard]] Instrument instrument(const Subject& subject) const;

    /// A count means nothing unless the shim sees all the code that serves. Sends a few requests, and throws
    /// Uncountable if it does not.
    void require_sight_of(Server& server) const;

private:
    ScratchDir scratch_;
    fs::path folder_ = scratch_.open_folder("counts");
    Descriptor library_;
    shim::Ledger* ledger_ = nullptr;
};

/// Throws Uncountable for a program whose operator new goes round the shim, or may do so when nothing was
/// counted.
void require_usual_allocator(const BuildTraits& build, bool saw_allocations);

/// What must be said of a count of this program's allocations; empty for nothing.
std::string caveat_for(const BuildTraits& build);

}  // namespace layerbench
