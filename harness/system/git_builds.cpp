#include "harness/system/git_builds.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/system/as_built.hpp"
#include "harness/system/building.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/layouts.hpp"

namespace layerbench {
namespace {

constexpr std::size_t builds_kept = 4;
/// Its time is that of a checkout's last use.
constexpr const char* use_marker = ".git/layerbench-used";

}  // namespace

GitBuilds::GitBuilds(const std::string& range, std::optional<unsigned> layouts)
    : cache_{cache_dir() / "builds" / fingerprint(builder_.repository().top().string())},
      revisions_{builder_.resolve(range)},
      layouts_{layouts} {}

std::optional<std::string> GitBuilds::commit_of(Side side) const {
    return side == Side::base ? revisions_.base : revisions_.head;
}

std::optional<std::string> GitBuilds::committed(Side side, const fs::path& file) const {
    const auto commit = commit_of(side);
    return commit ? builder_.committed(*commit, file) : std::nullopt;
}

std::vector<Trailer> GitBuilds::trailers(const std::string& key) const {
    return builder_.repository().trailers(key, revisions_.base, revisions_.head.value_or("HEAD"));
}

void GitBuilds::build(const std::map<Side, std::string>& commands, Progress& progress) {
    std::map<Side, std::string> settings;
    for (const auto& [side, command] : commands)
        settings[side] = builder_.settings(command) + (layouts_ ? std::to_string(*layouts_) : "");
    if (is_built_ && settings == settings_) {
        for (const Side side : {Side::base, Side::head}) AsBuilt{checkout(side)}.restore();
        return;
    }
    is_built_ = false;
    fs::create_directories(cache_);
    progress.stage("preparing checkouts in " + cache_.string());
    if (!lock_) lock_ = lock_folder(cache_);
    settings_ = settings;
    for (const auto& [side, command] : commands) build_side(side, command, progress);
    evict_old_builds();
    is_built_ = true;
}

fs::path GitBuilds::checkout(Side side) const {
    const auto commit = commit_of(side);
    return cache_ / (commit ? fingerprint(*commit + settings_.at(side)) : "the-working-tree");
}

std::string GitBuilds::title(Side side) const {
    const auto commit = commit_of(side);
    return commit ? builder_.repository().describe(*commit) : "the working tree";
}

std::string GitBuilds::objection_to(const fs::path& program) const {
    return builder_.objection_to(program, cache_, fs::last_write_time(checkout(Side::base) / ".git/HEAD"));
}

void GitBuilds::build_side(Side side, const std::string& command, Progress& progress) const {
    const fs::path target = checkout(side);
    const auto commit = commit_of(side);
    const AsBuilt files{target};
    if (commit && files.is_kept()) {
        progress.stage(fmt::format("using the kept build of {} ({})", name_of(side), title(side)));
        files.restore();
    } else {
        progress.stage(fmt::format("building {} ({})", name_of(side), title(side)));
        fs::remove_all(target);
        commit ? builder_.repository().check_out(*commit, target)
               : builder_.repository().copy_working_tree(target);
        builder_.build({.command = command,
                        .checkout = target,
                        .side = std::string{name_of(side)},
                        .title = fmt::format("{} ({})", name_of(side), title(side)),
                        .advice = fmt::format(
                            "Its checkout, which has no ignored files, is in {}.{}", target.string(),
                            layouts_ ? " --layouts links it with lld, which cannot link GCC's -flto." : ""),
                        .environment = layouts_ ? Layouts::for_build(target, *layouts_) : Environment{}});
        files.keep();
    }
    write_file(target / use_marker, "");
}

void GitBuilds::evict_old_builds() const {
    std::multimap<fs::file_time_type, fs::path, std::greater<>> by_last_use;
    for (const auto& entry : fs::directory_iterator{cache_}) {
        std::error_code unbuilt;
        by_last_use.emplace(fs::last_write_time(entry.path() / use_marker, unbuilt), entry.path());
    }
    std::size_t seen = 0;
    for (const auto& [time, folder] : by_last_use) {
        if (++seen > builds_kept) fs::remove_all(folder);
    }
}

}  // namespace layerbench
