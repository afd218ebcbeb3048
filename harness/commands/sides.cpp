#include "harness/commands/sides.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/commands/shared_flags.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/config/values.hpp"
#include "harness/system/engine.hpp"

namespace layerbench {

void SideOptions::declare(Flags& flags) {
    declare_side(flags, "--base", base, "The server before the change");
    declare_side(flags, "--head", head, "The server after it");
    flags.text("--git", "BASE..HEAD", git, "Revisions to build; no HEAD means the working tree (HEAD..)");
    building.declare(flags);
    flags.text("--layouts", "N", layouts, "Link each revision in N ways, for a margin under 1%");
}

std::optional<unsigned> SideOptions::parsed_layouts() const {
    if (!layouts) return std::nullopt;
    return parse_option("--layouts", [&] { return parse_count(*layouts, 2, most_layouts); });
}

Sides::Sides(const SideOptions& options, ServerChoice choice, const std::vector<Profile>& profiles)
    : options_{options}, choice_{std::move(choice)} {
    if (options.base || options.head) {
        if (!options.base || !options.head || trimmed(*options.base).empty() ||
            trimmed(*options.head).empty()) {
            throw UsageError{"--base and --head go together. Give a command or an image for each."};
        }
        if (options.git || options.building.build || !options.building.with.empty() || choice_.server) {
            throw UsageError{
                "--base and --head name both servers, so --git, --build, --with and --server have no part. "
                "Drop one "
                "or the other."};
        }
        if (options.layouts)
            throw UsageError{
                "--layouts links each side anew, so it needs their sources. Compare revisions, with --git "
                "and --build."};
        return;
    }
    for (const Profile& profile : profiles) {
        if (!profile.server || !profile.server->is_given()) {
            throw UsageError{
                "there is nothing to compare. Give --base CMD --head CMD; or, to compare git revisions, "
                "--build CMD --server CMD or a layerbench.toml with a [server]."};
        }
    }
    builds_.emplace(options.git.value_or("HEAD.."), options.parsed_layouts());
}

RevisedServer Sides::server_of(Side side, const Profile& profile) const {
    if (!builds_) {
        RevisedServer given{profile.server.value_or(ServerSpec{}), profile.dependencies};
        use_command(side == Side::base ? *options_.base : *options_.head, given.spec);
        if (given.spec.is_image()) pin(given.spec.image, {{"side", std::string{name_of(side)}}});
        return given;
    }
    const fs::path& file = profile.server->file;
    return revised_server(profile, file.empty() ? std::nullopt : builds_->committed(side, file),
                          fmt::format("{} ({})", name_of(side), builds_->title(side)), options_.building,
                          choice_);
}

void Sides::prepare(Profile& profile, Progress& progress) {
    if (builds_) builds_->builder().lay_over(options_.building.overlay(profile));
    for (const Side side : {Side::base, Side::head}) servers_[side] = server_of(side, profile);
    if (builds_) build(progress);
    for (const auto& [side, server] : servers_)
        profile.dependencies.insert(server.dependencies.begin(), server.dependencies.end());
    // Of a dependency that runs once for each side, each gets the one that its revision has.
    heads_dependencies_ = profile.dependencies;
    for (auto& [name, spec] : profile.dependencies) {
        for (const auto& [side, server] : servers_) {
            const auto own = server.dependencies.find(name);
            if (own != server.dependencies.end() && own->second.is_for_one_side() && spec.is_for_one_side())
                (side == Side::base ? spec : heads_dependencies_.at(name)) = own->second;
        }
    }
}

void Sides::build(Progress& progress) {
    const ServerSpec& base = servers_.at(Side::base).spec;
    const ServerSpec& head = servers_.at(Side::head).spec;
    servers_differ_ = base != head;
    if (options_.layouts && base.is_image())
        throw UsageError{
            "--layouts cannot relink what an image holds. Build the program on the host, and use --server."};
    builds_->build({{Side::base, base.build}, {Side::head, head.build}}, progress);
    for (auto& [side, server] : servers_)
        take_images_from(builds_->checkout(side), builds_->builder(), std::string{name_of(side)}, server);
    require_own_images(base, head);
    if (!options_.layouts) return;
    for (const Side side : {Side::base, Side::head})
        layouts_[side] = std::make_shared<Layouts>(builds_->checkout(side), *options_.parsed_layouts());
}

Subject Sides::subject(Side side) const {
    Subject subject{.name = std::string{name_of(side)}, .spec = servers_.at(side).spec};
    if (builds_) {
        move_into_checkout(subject, builds_->builder(), builds_->checkout(side));
        subject.revision = builds_->title(side);
        subject.checkout = std::make_shared<AsBuilt>(builds_->checkout(side));
        if (layouts_.contains(side)) subject.layouts = layouts_.at(side);
    } else {
        subject.is_current_build = side == Side::head && !subject.spec.is_image();
    }
    subject.label = subject.spec.label();
    subject.is_head = side == Side::head;
    if (subject.is_head) {
        subject.dependency_owner = DependencyOwner::head;
        subject.dependencies = heads_dependencies_;
    }
    return subject;
}

void Sides::check_program(const Subject& examined, const ProblemLog& problems) const {
    if (builds_) refuse_program(examined, builds_->objection_to(examined.traits.build.program), problems);
    if (examined.layouts && !examined.layouts->reach(examined.traits.build.program))
        problems.fail(ProblemCode::build_failed, examined.name,
                      fmt::format("{} runs {}, which was not linked through GCC or Clang in its checkout, so "
                                  "it has no layouts. "
                                  "Link it so, or leave out --layouts.",
                                  examined.name, examined.traits.build.program));
}

}  // namespace layerbench
