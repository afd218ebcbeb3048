#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/model/samples.hpp"
#include "harness/system/checkout_builder.hpp"
#include "harness/system/progress.hpp"

namespace layerbench {

/// Two revisions of the user's repository, each built in a checkout of its own in the cache. A
/// commit's build is kept for next time; the working tree's is always made anew.
class GitBuilds {
public:
    /// `range` is BASE..HEAD or BASE...HEAD; without HEAD it means the working tree.
    /// With `layouts`, each build also links in so many ways.
    explicit GitBuilds(const std::string& range, std::optional<unsigned> layouts = std::nullopt);

    [[nodiscard]] CheckoutBuilder& builder() { return builder_; }
    [[nodiscard]] const CheckoutBuilder& builder() const { return builder_; }

    /// Those with this key, in the commits that head adds.
    [[nodiscard]] std::vector<Trailer> trailers(const std::string& key) const;

    /// A file of the user's checkout as this side's commit has it. Nothing for the working tree, and for a
    /// file that the commit lacks.
    [[nodiscard]] std::optional<std::string> committed(Side side, const fs::path& file) const;

    /// Each command runs in its side's counterpart of the working folder. The checkouts are those of the last
    /// call, and a call with the same commands only undoes what servers wrote.
    void build(const std::map<Side, std::string>& commands, Progress& progress);

    [[nodiscard]] fs::path checkout(Side side) const;
    [[nodiscard]] std::string title(Side side) const;

    /// Why this program cannot be one side's own build; empty if it can.
    [[nodiscard]] std::string objection_to(const fs::path& program) const;

private:
    [[nodiscard]] std::optional<std::string> commit_of(Side side) const;
    void build_side(Side side, const std::string& command, Progress& progress) const;
    void evict_old_builds() const;

    CheckoutBuilder builder_;
    fs::path cache_;
    Revisions revisions_;
    std::optional<unsigned> layouts_;
    std::map<Side, std::string> settings_;
    bool is_built_ = false;
    Descriptor lock_;
};

}  // namespace layerbench
