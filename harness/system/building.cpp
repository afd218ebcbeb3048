#include "harness/system/building.hpp"

#include <fmt/format.h>

#include <set>

#include "base/errors.hpp"
#include "harness/model/placeholders.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/process.hpp"
#include "harness/system/repository.hpp"

namespace layerbench {
namespace {

constexpr std::size_t most_files_copied = 50'000;
constexpr std::uintmax_t most_bytes_copied = 1'000'000'000;

/// Without CMake's build folders, which would build the original again, and without `left_out`.
std::vector<fs::path> files_to_copy(const fs::path& folder, const fs::path& left_out) {
    std::vector<fs::path> files;
    std::uintmax_t bytes = 0;
    for (fs::recursive_directory_iterator entry{folder, fs::directory_options::skip_permission_denied}, end;
         entry != end; ++entry) {
        const fs::file_status status = entry->symlink_status();
        if (entry->path() == left_out ||
            (fs::is_directory(status) && fs::exists(entry->path() / "CMakeCache.txt"))) {
            entry.disable_recursion_pending();
        } else if (!fs::is_other(status)) {
            files.push_back(entry->path());
            bytes += fs::is_regular_file(status) ? entry->file_size() : 0;
        }
        if (files.size() > most_files_copied || bytes > most_bytes_copied)
            throw UsageError{
                "each build gets a copy of the working folder, and that holds over 50,000 files or 1 GB. Run "
                "this "
                "in the project's own folder, or in a git repository."};
    }
    return files;
}

}  // namespace

bool is_source(const fs::path& file) {
    static const std::set<fs::path> extensions{".c",  ".cc",  ".cpp", ".cxx", ".cppm", ".h",
                                               ".hh", ".hpp", ".hxx", ".ipp", ".inl"};
    return extensions.contains(file.extension());
}

void run_build(const Build& build) {
    const Finished built =
        run({in_shell(fill_command(build.command, {{"checkout", build.checkout}, {"side", build.side}})),
             build.folder, build.environment});
    if (built.status == 0) return;
    throw InvalidRun{{.code = ProblemCode::build_failed,
                      .server = build.side,
                      .message = fmt::format("The build of {} {}. {}", build.title,
                                             describe_status(built.status), build.advice),
                      .output = built.output}};
}

std::optional<fs::path> source_newer_than(fs::file_time_type time, const fs::path& folder) {
    std::optional<fs::path> newest;
    std::error_code error;
    fs::recursive_directory_iterator entry{folder, fs::directory_options::skip_permission_denied, error};
    for (int left = 50'000; !error && entry != fs::recursive_directory_iterator{} && left > 0;
         entry.increment(error), --left) {
        const fs::path& path = entry->path();
        std::error_code gone;
        if (entry->is_directory(gone)) {
            if (path.filename().string().starts_with('.') || fs::exists(path / "CMakeCache.txt", gone))
                entry.disable_recursion_pending();
        } else if (is_source(path) && entry->last_write_time(gone) > time) {
            time = entry->last_write_time(gone);
            newest = path.lexically_relative(folder);
        }
    }
    return newest;
}

fs::path copy_for_build(const fs::path& folder, const fs::path& target) {
    if (Repository::has_commit_around(folder)) {
        const Repository repository{folder};
        repository.copy_working_tree(target);
        fs::path counterpart = target / fs::relative(folder, repository.top());
        if (fs::exists(counterpart)) return counterpart;
        fs::remove_all(target);  // Git ignores the folder.
    }
    const std::vector<fs::path> files = files_to_copy(folder, target.parent_path());
    fs::create_directories(target);
    for (const fs::path& file : files) {
        const fs::path copy = target / file.lexically_relative(folder);
        const fs::file_status status = fs::symlink_status(file);
        fs::is_directory(status) ? void(fs::create_directory(copy))
                                 : fs::copy(file, copy, fs::copy_options::copy_symlinks);
        // What an earlier build made must look older than its sources.
        if (fs::is_regular_file(status) && !is_source(file))
            fs::last_write_time(copy, fs::file_time_type::clock::now() - 24h);
    }
    return target;
}

bool is_within(const fs::path& path, const fs::path& folder) {
    return !fs::relative(path, folder).empty() && *fs::relative(path, folder).begin() != "..";
}

}  // namespace layerbench
