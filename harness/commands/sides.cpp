#include "harness/commands/sides.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace layerbench {

void SideOptions::declare(Flags& flags) {
    flags.text("--base", "CMD", base, "The server before the change");
    flags.text("--head", "CMD", head, "The server after it");
    flags.text("--git", "BASE..HEAD", git, "Revisions to build; no HEAD means the working tree (HEAD..)");
    flags.text("--build", "CMD", build, "Builds the server, in each revision's checkout");
}

Sides::Sides(const SideOptions& options, bool server_given, const std::vector<Profile>& profiles)
    : options_{options} {
    if (options.base || options.head) {
        if (!options.base || !options.head || trimmed(*options.base).empty() ||
            trimmed(*options.head).empty()) {
            throw UsageError{"--base and --head go together. Give a command for each."};
        }
        if (options.git || options.build || server_given) {
            throw UsageError{
                "--base and --head name both servers, so --git, --build and --server have no part. Drop one "
                "or the other."};
        }
        return;
    }
    for (const Profile& profile : profiles) {
        if (!profile.server || profile.server->command.empty()) {
            throw UsageError{
                "there is nothing to compare. Give --base CMD --head CMD; or, to compare git revisions, "
                "--build CMD --server CMD or a layerbench.toml with a [server]."};
        }
        if (!options.build && profile.server->build != profiles.front().server->build) {
            throw UsageError{
                "the profiles have different build commands. Give one --build that builds every server."};
        }
    }
    const ServerSpec& server = *profiles.front().server;
    builds_.emplace(options.git.value_or("HEAD.."), options.build.value_or(server.build));
}

void Sides::build(Progress& progress) {
    if (builds_) builds_->build(progress);
}

Subject Sides::subject(Side side, const Profile& profile) const {
    Subject subject{.name = std::string{name_of(side)}, .spec = profile.server.value_or(ServerSpec{})};
    if (builds_) {
        subject.placeholders["checkout"] = builds_->checkout(side);
        subject.spec.folder = builds_->counterpart(side, subject.spec.folder);
        if (auto& file = subject.spec.template_file; file && fs::exists(builds_->counterpart(side, *file))) {
            file = builds_->counterpart(side, *file);
        }
    } else {
        subject.spec.command = side == Side::base ? *options_.base : *options_.head;
        subject.is_current_build = side == Side::head;
    }
    subject.label = subject.spec.command;
    subject.is_head = side == Side::head;
    return subject;
}

std::string Sides::revision(Side side) const {
    return builds_ ? builds_->title(side) : "";
}

void Sides::check_program(const Subject& examined, const ProblemLog& problems) const {
    const std::string& program = examined.traits.build.program;
    const std::string objection = builds_ && !program.empty() ? builds_->objection_to(program) : "";
    if (objection.empty()) return;
    problems.fail(
        ProblemCode::not_measured, examined.name,
        fmt::format("{} runs {}, which {}, so it is not that side's own build. Use relative paths or "
                    "{{checkout}} in the commands.",
                    examined.name, program, objection));
}

}  // namespace layerbench
