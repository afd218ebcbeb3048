#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/system/building.hpp"
#include "harness/system/repository.hpp"

namespace layerbench {

struct Revisions {
    std::string base;
    std::optional<std::string> head;  ///< Absent for the working tree.
};

/// Builds checkouts of the repository around the working folder.
class CheckoutBuilder {
public:
    CheckoutBuilder();

    [[nodiscard]] const Repository& repository() const { return repository_; }

    /// `range` is BASE..HEAD or BASE...HEAD.
    [[nodiscard]] Revisions resolve(const std::string& range) const;

    /// These files and folders of the working tree are laid over every checkout. Refuses any that is not
    /// there.
    void lay_over(const std::vector<fs::path>& paths);

    /// A file of the user's checkout as the commit has it. Nothing if it lacks that, or has it laid over.
    [[nodiscard]] std::optional<std::string> committed(const std::string& commit, const fs::path& file) const;

    /// What a build's outcome depends on besides its commit, as far as can be known.
    [[nodiscard]] std::string settings(const std::string& command) const;

    /// Lays the files over its checkout, and runs it in the working folder's counterpart there.
    void build(Build build) const;

    /// Where a path in the user's checkout is in this one. Paths outside it stay as they are.
    [[nodiscard]] fs::path counterpart(const fs::path& checkout, const fs::path& path) const;

    /// Why this program cannot be the build of one of the checkouts in `cache`, the first of which was made
    /// at `since`. Empty if it can. An installed program, such as an interpreter, is fine.
    [[nodiscard]] std::string objection_to(const fs::path& program, const fs::path& cache,
                                           fs::file_time_type since) const;

private:
    [[nodiscard]] std::optional<fs::path> wanted_by(const std::string& output,
                                                    const fs::path& checkout) const;

    Repository repository_;
    fs::path folder_;
    std::vector<fs::path> overlay_;  ///< Files, named from the top.
};

}  // namespace layerbench
