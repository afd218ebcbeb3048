#pragma once

#include "harness/commands/flags.hpp"
#include "harness/config/profile_file.hpp"
#include "harness/config/selection.hpp"
#include "harness/subject/problem_log.hpp"
#include "harness/subject/subject.hpp"
#include "harness/system/checkout_builder.hpp"

// A server that is built from a revision of the user's repository.
namespace layerbench {

struct BuildOptions {
    std::optional<std::string> build;
    std::vector<std::string> with;

    void declare(Flags& flags);

    /// What they and the profile lay over each revision.
    [[nodiscard]] std::vector<fs::path> overlay(const Profile& profile) const;
};

/// `text` is the revision's own copy of the profile's file, if it has one. Options go before what that says,
/// and where it says nothing, the working folder's profile stands in.
RevisedServer revised_server(const Profile& profile, std::optional<std::string> text,
                             const std::string& title, const BuildOptions& options,
                             const ServerChoice& choice);

/// Reads the checkout's own compose file, and pins the server's image. A tag holds only what was built last,
/// so the build is run again for that, which the engine's cache makes quick.
void take_images_from(const fs::path& checkout, const CheckoutBuilder& builder, const std::string& title,
                      RevisedServer& server);

/// Refuses two revisions whose servers are one image that nothing builds.
void require_own_images(const ServerSpec& base, const ServerSpec& head);

/// Makes the subject run in this checkout.
void move_into_checkout(Subject& subject, const CheckoutBuilder& builder, const fs::path& checkout);

/// Makes the run invalid if there is an objection to the program that an examined subject runs.
void refuse_program(const Subject& examined, const std::string& objection, const ProblemLog& problems);

}  // namespace layerbench
