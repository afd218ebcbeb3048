#include "harness/system/repository.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/process.hpp"

namespace layerbench {
namespace {

using Arguments = std::vector<std::string>;

constexpr std::string_view nul{"\0", 1};

Captured ask_git(const fs::path& folder, const Arguments& arguments) {
    // A git hook's variables would point every command at the user's repository.
    Launch launch{{"env", "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE", "git", "-c",
                   "diff.autoRefreshIndex=false", "-c", "core.hooksPath=/dev/null"},
                  folder,
                  {{"GIT_OPTIONAL_LOCKS", "0"}, {"GIT_TERMINAL_PROMPT", "0"}}};
    launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
    return capture(launch);
}

std::string git(const fs::path& folder, const Arguments& arguments) {
    Captured answer = ask_git(folder, arguments);
    if (!answer.ok) {
        throw InvalidRun{{ProblemCode::build_failed,
                          {},
                          {},
                          fmt::format("git {} failed in {}.", fmt::join(arguments, " "), folder.string()),
                          answer.errors}};
    }
    if (answer.output.ends_with('\n')) answer.output.pop_back();
    return answer.output;
}

bool is_repository(const fs::path& folder) {
    return fs::exists(folder / ".git");
}

void clone_at(const fs::path& source, const std::string& commit, const fs::path& target) {
    git(source, {"clone", "--quiet", "--shared", "--no-checkout", ".", target});
    // A shallow source cannot be shared, and its clone holds only what its branches reach.
    if (!ask_git(target, {"cat-file", "-e", commit}).ok)
        git(target, {"fetch", "--quiet", "--update-shallow", "origin", commit});
    git(target, {"checkout", "--quiet", "--detach", commit});
    // Relative submodule URLs are resolved against this.
    if (const Captured origin = ask_git(source, {"remote", "get-url", "origin"}); origin.ok) {
        git(target, {"remote", "set-url", "origin", std::string{trimmed(origin.output)}});
    }
}

/// The path and commit of each submodule in a checkout.
std::map<fs::path, std::string> submodules_of(const fs::path& checkout) {
    std::map<fs::path, std::string> submodules;
    const std::string index = git(checkout, {"ls-files", "--stage", "-z"});
    for (const std::string_view entry : split(index, nul)) {
        if (entry.starts_with("160000 "))
            submodules[entry.substr(entry.find('\t') + 1)] = split(entry, " ")[1];
    }
    return submodules;
}

void fetch_submodule(const fs::path& checkout, const fs::path& path) {
    git(checkout, {"submodule", "update", "--quiet", "--init", "--recursive", "--", path});
}

void check_out_from(const fs::path& source, const std::string& commit, const fs::path& target) {
    clone_at(source, commit, target);
    for (const auto& [path, pinned] : submodules_of(target)) {
        // The user's own copy comes first: it needs no network, and has what was never pushed.
        const bool at_hand =
            is_repository(source / path) && ask_git(source / path, {"cat-file", "-e", pinned}).ok;
        at_hand ? check_out_from(source / path, pinned, target / path) : fetch_submodule(target, path);
    }
}

void mirror(const fs::path& from, const fs::path& to) {
    fs::remove_all(to);
    const fs::file_status status = fs::symlink_status(from);
    if (!fs::is_regular_file(status) && !fs::is_symlink(status)) return;
    fs::create_directories(to.parent_path());
    fs::copy(from, to, fs::copy_options::copy_symlinks);
}

/// A CMake build folder records where it was configured, and would build the user's checkout again.
bool in_cmake_build_folder(const fs::path& source, fs::path file) {
    while (!(file = file.parent_path()).empty()) {
        if (fs::exists(source / file / "CMakeCache.txt")) return true;
    }
    return false;
}

void copy_from(const fs::path& source, const fs::path& target) {
    clone_at(source, git(source, {"rev-parse", "HEAD"}), target);
    const std::string changed = git(source, {"diff", "--name-only", "--no-renames", "-z", "HEAD"});
    for (const std::string_view file : split(changed, nul)) {
        if (!is_repository(source / file)) mirror(source / file, target / file);
    }
    const std::string untracked = git(source, {"ls-files", "--others", "--exclude-standard", "-z"});
    for (const std::string_view file : split(untracked, nul)) {
        if (file == "CMakeCache.txt" || in_cmake_build_folder(source, file)) continue;
        mirror(source / file, target / file);
        // Some may be stale build products, and must not look newer than their sources.
        if (fs::is_regular_file(fs::symlink_status(target / file))) {
            fs::last_write_time(target / file, fs::file_time_type::clock::now() - 24h);
        }
    }
    for (const auto& [path, pinned] : submodules_of(source)) {
        is_repository(source / path) ? copy_from(source / path, target / path)
                                     : fetch_submodule(target, path);
    }
}

}  // namespace

Repository::Repository(const fs::path& folder) {
    const Captured answer = ask_git(folder, {"rev-parse", "--show-toplevel"});
    if (!answer.ok) {
        throw UsageError{
            fmt::format("comparing revisions needs a git repository ({}). Run it in one, or give --base "
                        "CMD --head CMD.",
                        answer.errors)};
    }
    top_ = fs::canonical(trimmed(answer.output));
}

std::string Repository::resolve(const std::string& name) const {
    const Captured answer =
        ask_git(top_, {"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
    if (!answer.ok) refuse("has no commit \"" + name + "\"");
    return std::string{trimmed(answer.output)};
}

std::string Repository::merge_base(const std::string& a, const std::string& b) const {
    const Captured answer = ask_git(top_, {"merge-base", resolve(a), resolve(b)});
    if (!answer.ok) refuse(fmt::format("has no common ancestor of {} and {}", a, b));
    return std::string{trimmed(answer.output)};
}

void Repository::refuse(const std::string& what) const {
    const bool shallow = git(top_, {"rev-parse", "--is-shallow-repository"}) == "true";
    throw UsageError{fmt::format("the repository {}. {}", what,
                                 shallow ? "It is a shallow clone: run git fetch --unshallow, or in GitHub "
                                           "Actions check out with fetch-depth: 0."
                                         : "Check the name, or fetch it.")};
}

std::string Repository::describe(const std::string& commit) const {
    return git(top_, {"log", "-1", "--no-show-signature", "--format=%h %s", commit});
}

void Repository::check_out(const std::string& commit, const fs::path& target) const {
    check_out_from(top_, commit, target);
}

void Repository::copy_working_tree(const fs::path& target) const {
    copy_from(top_, target);
}

}  // namespace layerbench
