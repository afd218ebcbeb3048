#include "harness/system/git_builds.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/system/building.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

constexpr std::size_t builds_kept = 4;
/// Only a checkout that was seen to have all its files gets this.
constexpr const char* built_marker = ".git/layerbench-built-whole";

/// What a build's outcome depends on besides its sources, as far as can be known.
std::string build_settings(const std::string& command, const fs::path& folder) {
    std::string settings = command + '\n' + folder.string();
    for (const char* name : {"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE"}) {
        const char* value = std::getenv(name);
        settings += fmt::format("\n{}", value == nullptr ? "" : value);
    }
    // A compiler upgrade between two runs must not pass for the user's change.
    const char* compiler = std::getenv("CXX");
    if (const auto program = find_program(compiler == nullptr ? "c++" : compiler)) {
        settings += fmt::format("\n{}", fs::last_write_time(*program).time_since_epoch().count());
    }
    return settings;
}

}  // namespace

GitBuilds::GitBuilds(const std::string& range, std::string command)
    : repository_{"."},
      command_{std::move(command)},
      folder_{fs::current_path()},
      cache_{cache_dir() / "builds" / fingerprint(repository_.top().string())} {
    const std::size_t dots = std::min(range.find(".."), range.size());
    const bool from_merge_base = range.compare(dots, 3, "...") == 0;
    const std::string base = dots == 0 ? "HEAD" : range.substr(0, dots);
    const std::string head = range.substr(std::min(range.size(), dots + (from_merge_base ? 3 : 2)));
    base_ = from_merge_base ? repository_.merge_base(base, head.empty() ? "HEAD" : head)
                            : repository_.resolve(base);
    if (!head.empty()) head_ = repository_.resolve(head);
}

void GitBuilds::build(Progress& progress) {
    fs::create_directories(cache_);
    progress.stage("preparing checkouts in " + cache_.string());
    lock_ = lock_folder(cache_);
    build_side(Side::base, progress);
    build_side(Side::head, progress);
    evict_old_builds();
}

fs::path GitBuilds::checkout(Side side) const {
    if (side == Side::head && !head_) return cache_ / "the-working-tree";
    return cache_ / fingerprint((side == Side::base ? base_ : *head_) + build_settings(command_, folder_));
}

std::string GitBuilds::title(Side side) const {
    return side == Side::head && !head_ ? "the working tree"
                                        : repository_.describe(side == Side::base ? base_ : *head_);
}

fs::path GitBuilds::counterpart(Side side, const fs::path& path) const {
    return is_within(path, repository_.top()) ? checkout(side) / fs::relative(path, repository_.top()) : path;
}

std::string GitBuilds::objection_to(const fs::path& program) const {
    if (is_within(program, cache_)) return {};
    if (is_within(program, repository_.top())) return "is in your checkout";
    std::error_code ignored;
    const bool rebuilt =
        fs::last_write_time(program, ignored) >= fs::last_write_time(checkout(Side::base) / ".git/HEAD");
    return rebuilt ? "was written outside the checkouts, where one build replaces the other" : "";
}

void GitBuilds::build_side(Side side, Progress& progress) const {
    const fs::path target = checkout(side);
    const bool is_commit = side == Side::base || head_;
    if (is_commit && fs::exists(target / built_marker)) {
        progress.stage(fmt::format("using the kept build of {} ({})", name_of(side), title(side)));
    } else {
        progress.stage(fmt::format("building {} ({})", name_of(side), title(side)));
        fs::remove_all(target);
        is_commit ? repository_.check_out(side == Side::base ? base_ : *head_, target)
                  : repository_.copy_working_tree(target);
        const fs::path folder = counterpart(side, folder_);
        fs::create_directories(folder);
        run_build({command_, folder, target, std::string{name_of(side)},
                   fmt::format("{} ({})", name_of(side), title(side)),
                   fmt::format("Its checkout, which has no ignored files, is in {}.", target.string())});
    }
    write_file(target / built_marker, "built\n");  // Its time is that of the last use.
}

void GitBuilds::evict_old_builds() const {
    std::multimap<fs::file_time_type, fs::path, std::greater<>> by_last_use;
    for (const auto& entry : fs::directory_iterator{cache_}) {
        std::error_code unbuilt;
        by_last_use.emplace(fs::last_write_time(entry.path() / built_marker, unbuilt), entry.path());
    }
    std::size_t seen = 0;
    for (const auto& [time, folder] : by_last_use) {
        if (++seen > builds_kept) fs::remove_all(folder);
    }
}

}  // namespace layerbench
