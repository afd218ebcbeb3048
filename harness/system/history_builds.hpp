#pragma once

#include <map>
#include <set>

#include "harness/system/checkout_builder.hpp"

namespace layerbench {

/// Many commits, each built on top of an earlier build in one of three checkouts. A build may record where it
/// was made, so it only ever runs there, and a copy brings it back.
class HistoryBuilds {
public:
    /// Holds the cache until it ends. The builds of an earlier search that was cut short are still there.
    explicit HistoryBuilds(const CheckoutBuilder& builder);

    [[nodiscard]] const fs::path& cache() const { return cache_; }
    [[nodiscard]] fs::file_time_type began() const { return began_; }

    /// A commit's files, as they were built.
    struct Built {
        fs::path checkout;
        std::string copy;  ///< Its name for AsBuilt.
    };

    /// A kept build in a checkout that is none of `taken`, with its files put back. Nothing if there is none.
    std::optional<Built> bring_back(const std::string& commit, const std::string& command,
                                    const std::set<fs::path>& taken);

    /// Builds it in a checkout that is none of `taken`. Throws InvalidRun if that fails.
    Built build(const std::string& commit, const std::string& command, const std::set<fs::path>& taken);

    /// Deletes every checkout and copy.
    void clear();

private:
    [[nodiscard]] fs::path checkout(std::size_t index) const { return cache_ / std::to_string(index); }
    [[nodiscard]] std::string copy_name(const std::string& commit, const std::string& command) const;
    void build_in(const fs::path& checkout, const std::string& commit, const std::string& command) const;
    bool build_on_top(const fs::path& checkout, const std::string& commit, const std::string& command);

    struct Held {
        std::string commit;
        std::string command;
    };

    const CheckoutBuilder& builder_;
    fs::path cache_;
    Descriptor lock_;
    fs::file_time_type began_ = fs::file_time_type::clock::now();
    std::map<fs::path, Held> held_;  ///< By checkout: what was last built there, or brought back.
};

}  // namespace layerbench
