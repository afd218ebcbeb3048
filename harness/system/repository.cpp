#include "harness/system/repository.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/building.hpp"
#include "harness/system/process.hpp"

namespace layerbench {
namespace {

using Arguments = std::vector<std::string>;

constexpr std::string_view nul{"\0", 1};

Captured ask_git(const fs::path& folder, const Arguments& arguments, const Environment& environment = {}) {
    // A git hook's variables would point every command at the user's repository.
    Launch launch{{"env", "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE", "git", "-c",
                   "diff.autoRefreshIndex=false", "-c", "core.hooksPath=/dev/null"},
                  folder,
                  {{"GIT_OPTIONAL_LOCKS", "0"}, {"GIT_TERMINAL_PROMPT", "0"}}};
    launch.environment.insert(environment.begin(), environment.end());
    launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
    return capture(launch);
}

std::string git(const fs::path& folder, const Arguments& arguments, const Environment& environment = {}) {
    Captured answer = ask_git(folder, arguments, environment);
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

/// The settings by which the source fetches what it lacks, such as the blobs of a partial clone or LFS files.
/// They hold its credentials, so they are lent to a command and never written down.
Environment fetch_settings(const fs::path& source) {
    const Captured found =
        ask_git(source, {"config", "--local", "--includes", "-z", "--get-regexp",
                         R"(^((remote|http|credential|url|lfs|filter\.lfs)\.|core\.sshcommand$))"});
    const char* inherited = std::getenv("GIT_CONFIG_COUNT");
    int count = inherited == nullptr ? 0 : std::atoi(inherited);
    Environment settings;
    for (const std::string_view entry : split(found.output, nul)) {
        const std::size_t end = entry.find('\n');
        settings[fmt::format("GIT_CONFIG_KEY_{}", count)] = entry.substr(0, end);
        settings[fmt::format("GIT_CONFIG_VALUE_{}", count++)] =
            end == std::string_view::npos ? "true" : entry.substr(end + 1);
    }
    settings["GIT_CONFIG_COUNT"] = std::to_string(count);
    return settings;
}

/// Not `git clone`, which cannot share a shallow source, and refuses one of another user's that
/// safe.directory allows.
void borrow_history(const fs::path& source, const fs::path& target) {
    fs::create_directories(target);
    git(target, {"init", "--quiet", "--object-format=" + git(source, {"rev-parse", "--show-object-format"})},
        {{"GIT_DEFAULT_REF_FORMAT", "files"}});
    const auto own = [&](const std::string& name) {
        return fs::absolute(source / git(source, {"rev-parse", "--git-path", name}));
    };
    write_file(target / ".git/objects/info/alternates", own("objects").string() + "\n");
    if (const auto shallow = try_read(own("shallow"))) write_file(target / ".git/shallow", *shallow);
    // A build may ask git describe for its version.
    const std::string tags = git(source, {"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"});
    if (!tags.empty()) write_file(target / ".git/packed-refs", tags + "\n");
}

/// Whether the checkout has only the pointer of a file that the source has in full.
bool lacks_lfs_contents(const fs::path& source, const fs::path& target) {
    constexpr std::string_view pointer = "version https://git-lfs";
    const std::string files = git(target, {"ls-files", "-z", ":(attr:filter=lfs)"});
    return std::ranges::any_of(split(files, nul), [&](std::string_view file) {
        return try_read(target / file, pointer.size()) == pointer &&
               try_read(source / file, pointer.size()).value_or(std::string{pointer}) != pointer;
    });
}

[[noreturn]] void refuse_missing_files(const std::string& commit, const std::string& errors) {
    throw InvalidRun{
        {.code = ProblemCode::build_failed,
         .message = fmt::format(
             "Some files of commit {:.12} could not be checked out. A partial clone and LFS fetch them "
             "from the remote: check that it can be reached, or check the commit out once yourself.",
             commit),
         .output = errors}};
}

void switch_to(const fs::path& source, const std::string& commit, const fs::path& target) {
    const Arguments check_out{"checkout", "--quiet", "--force", "--detach", commit};
    const Captured answer = ask_git(target, check_out, fetch_settings(source));
    // git can succeed, and leave out the files whose contents it could not get.
    if (!answer.ok || !git(target, {"ls-files", "--deleted"}).empty() || lacks_lfs_contents(source, target))
        refuse_missing_files(commit, answer.errors);
}

void clone_at(const fs::path& source, const std::string& commit, const fs::path& target) {
    borrow_history(source, target);
    switch_to(source, commit, target);
    // Relative submodule URLs are resolved against this.
    const Captured origin = ask_git(source, {"remote", "get-url", "origin"});
    git(target,
        {"config", "remote.origin.url", origin.ok ? std::string{trimmed(origin.output)} : source.string()});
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

void check_out_from(const fs::path& source, const std::string& commit, const fs::path& target);

/// The user's own copy comes first: it needs no network, and has what was never pushed.
void check_out_submodule(const fs::path& source, const fs::path& path, const std::string& pinned,
                         const fs::path& target) {
    const bool at_hand =
        is_repository(source / path) && ask_git(source / path, {"cat-file", "-e", pinned}).ok;
    at_hand ? check_out_from(source / path, pinned, target / path) : fetch_submodule(target, path);
}

void check_out_from(const fs::path& source, const std::string& commit, const fs::path& target) {
    clone_at(source, commit, target);
    for (const auto& [path, pinned] : submodules_of(target))
        check_out_submodule(source, path, pinned, target);
}

template <typename Item>
std::vector<Item> items_of(const std::string& text, std::string_view separator) {
    const std::vector<std::string_view> items = split(text, separator);
    return {items.begin(), items.end()};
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
    if (!answer.ok && answer.errors.find("safe.directory") != std::string::npos)
        throw UsageError{"git refuses this repository, which another user owns. It says:\n" + answer.errors};
    if (!answer.ok) {
        throw UsageError{
            fmt::format("comparing revisions needs a git repository ({}). Run it in one, or give --base "
                        "CMD --head CMD.",
                        answer.errors)};
    }
    top_ = fs::canonical(trimmed(answer.output));
}

bool Repository::has_commit_around(const fs::path& folder) {
    return ask_git(folder, {"rev-parse", "--verify", "--quiet", "HEAD"}).ok;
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

std::optional<std::string> Repository::read(const std::string& commit, const fs::path& file) const {
    if (!is_within(file, top_)) return std::nullopt;
    // What a partial clone lacks is fetched, and must not land in the user's repository.
    const ScratchDir borrower;
    borrow_history(top_, borrower.path());
    const Environment settings = fetch_settings(top_);
    const std::string path = fs::relative(file, top_);
    const Captured listed =
        ask_git(borrower.path(), {"--literal-pathspecs", "ls-tree", commit, "--", path}, settings);
    if (listed.ok && listed.output.empty()) return std::nullopt;
    Captured blob = ask_git(borrower.path(), {"cat-file", "blob", commit + ":" + path}, settings);
    if (!blob.ok) refuse_missing_files(commit, blob.errors);
    return std::move(blob.output);
}

std::string Repository::subject_of(const std::string& commit) const {
    return git(top_, {"log", "-1", "--no-show-signature", "--format=%s", commit});
}

std::vector<std::string> Repository::parents(const std::string& commit) const {
    return items_of<std::string>(git(top_, {"rev-parse", commit + "^@"}), "\n");
}

std::vector<std::string> Repository::first_parents(const std::string& commit,
                                                   const std::vector<std::string>& known) const {
    Arguments arguments{"rev-list", "--first-parent", "--reverse", commit, "--not"};
    arguments.insert(arguments.end(), known.begin(), known.end());
    return items_of<std::string>(git(top_, arguments), "\n");
}

std::vector<Trailer> Repository::trailers(const std::string& key, const std::string& base,
                                          const std::string& head) const {
    const std::string log =
        git(top_, {"log", "-z", "--reverse", "--no-show-signature",
                   "--format=%H%n%(trailers:key=" + key + ",valueonly,unfold)", base + ".." + head});
    std::vector<Trailer> found;
    for (const std::string_view entry : split(log, nul)) {
        const std::vector<std::string_view> lines = split(entry, "\r\n");
        for (std::size_t i = 1; i < lines.size(); ++i)
            found.push_back({std::string{lines[0]}, std::string{lines[i]}});
    }
    return found;
}

std::vector<fs::path> Repository::working_files(const fs::path& path) const {
    auto files = items_of<fs::path>(git(top_, {"--literal-pathspecs", "ls-files", "-z", "--cached",
                                               "--others", "--exclude-standard", "--", path}),
                                    nul);
    std::erase_if(files, [&](const fs::path& file) {
        return !fs::exists(fs::symlink_status(top_ / file)) || in_cmake_build_folder(top_, file);
    });
    return files;
}

std::vector<fs::path> Repository::move_checkout(const fs::path& checkout, const std::string& from,
                                                const std::string& to) const {
    git(checkout, {"reset", "--quiet", from}, fetch_settings(top_));
    ask_git(checkout,
            {"update-index", "-q", "--refresh"});  // Or git would write every file that was restored.
    const std::map<fs::path, std::string> before = submodules_of(checkout);
    switch_to(top_, to, checkout);
    for (const auto& [path, pinned] : submodules_of(checkout)) {
        if (before.contains(path) && before.at(path) == pinned) continue;
        fs::remove_all(checkout / path);
        fs::remove_all(checkout / ".git/modules");
        check_out_submodule(top_, path, pinned, checkout);
    }
    return items_of<fs::path>(git(checkout, {"diff", "--name-only", "--no-renames", "-z", from, to}), nul);
}

void Repository::check_out(const std::string& commit, const fs::path& target) const {
    check_out_from(top_, commit, target);
}

void Repository::copy_working_tree(const fs::path& target) const {
    copy_from(top_, target);
}

}  // namespace layerbench
