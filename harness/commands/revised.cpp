#include "harness/commands/revised.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "harness/config/compose.hpp"
#include "harness/system/engine.hpp"

namespace layerbench {

void BuildOptions::declare(Flags& flags) {
    flags.text("--build", "CMD", build, "Builds the server, in each revision's checkout");
    flags.repeatable("--with", "PATH", with,
                     "A file or folder of the working tree to lay over each revision; repeatable");
}

std::vector<fs::path> BuildOptions::overlay(const Profile& profile) const {
    std::vector<fs::path> paths = profile.server.value().with;
    paths.insert(paths.end(), with.begin(), with.end());
    return paths;
}

RevisedServer revised_server(const Profile& profile, std::optional<std::string> text,
                             const std::string& title, const BuildOptions& options,
                             const ServerChoice& choice) {
    RevisedServer own{profile.server.value(), profile.dependencies};
    if (text) {
        try {
            RevisedServer revised = read_revised_server(std::move(*text), own.spec);
            if (!revised.spec.is_given() && !choice.names_server()) {
                own.lacks_profile = revised.lacks_profile;
            } else {
                own = std::move(revised);
            }
        } catch (const UsageError& error) {
            throw UsageError{fmt::format("in {}, {}", title, error.what())};
        }
    }
    choice.apply_to(own.spec);
    own.spec.build = options.build.value_or(own.spec.build.empty() ? profile.server->build : own.spec.build);
    own.spec.build_first = false;
    own.spec.with.clear();
    return own;
}

void take_images_from(const fs::path& checkout, const CheckoutBuilder& builder, const std::string& title,
                      RevisedServer& server) {
    ServerSpec& spec = server.spec;
    if (spec.compose && fs::exists(builder.counterpart(checkout, *spec.compose)))
        spec.compose = builder.counterpart(checkout, *spec.compose);
    use_compose(spec, server.dependencies);
    if (!spec.is_image()) return;
    if (!spec.build.empty())
        builder.build({.command = spec.build, .checkout = checkout, .side = title, .title = title});
    pin(spec.image, {{"side", title}});
}

void require_own_images(const ServerSpec& base, const ServerSpec& head) {
    const auto is_fixed = [](const ServerSpec& spec) {
        return spec.is_image() && spec.build.empty() &&
               (!spec.image.name.empty() || spec.image.service.build.empty());
    };
    if (is_fixed(base) && is_fixed(head) && base.image.pinned == head.image.pinned &&
        base.command == head.command && base.environment == head.environment &&
        base.image.options == head.image.options &&
        try_read(base.compose.value_or("")) == try_read(head.compose.value_or("")))
        throw UsageError{
            "both revisions would run the same image, since nothing builds it. Give --build, or compare with "
            "--base-image and --head-image."};
}

void move_into_checkout(Subject& subject, const CheckoutBuilder& builder, const fs::path& checkout) {
    subject.placeholders["checkout"] = checkout;
    subject.spec.folder = builder.counterpart(checkout, subject.spec.folder);
    if (auto& file = subject.spec.template_file; file && fs::exists(builder.counterpart(checkout, *file)))
        file = builder.counterpart(checkout, *file);
}

void refuse_program(const Subject& examined, const std::string& objection, const ProblemLog& problems) {
    if (objection.empty() || examined.spec.is_image()) return;
    problems.fail(
        ProblemCode::not_measured, examined.name,
        fmt::format("{} runs {}, which {}, so it is not that side's own build. Use relative paths or "
                    "{{checkout}} in the commands.",
                    examined.name, examined.traits.build.program, objection));
}

}  // namespace layerbench
