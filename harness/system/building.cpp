#include "harness/system/building.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/model/placeholders.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/process.hpp"

namespace layerbench {

void run_build(const Build& build) {
    const Finished built =
        run({in_shell(fill_command(build.command, {{"checkout", build.checkout}, {"side", build.side}})),
             build.folder});
    if (built.status == 0) return;
    throw InvalidRun{{.code = ProblemCode::build_failed,
                      .server = build.side,
                      .message = fmt::format("The build of {} {}. {}", build.title,
                                             describe_status(built.status), build.advice),
                      .output = built.output}};
}

std::optional<fs::path> source_newer_than(fs::file_time_type time, const fs::path& folder) {
    static const std::set<fs::path> extensions{".c",  ".cc",  ".cpp", ".cxx", ".cppm", ".h",
                                               ".hh", ".hpp", ".hxx", ".ipp", ".inl"};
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
        } else if (extensions.contains(path.extension()) && entry->last_write_time(gone) > time) {
            time = entry->last_write_time(gone);
            newest = path.lexically_relative(folder);
        }
    }
    return newest;
}

bool is_within(const fs::path& path, const fs::path& folder) {
    return !fs::relative(path, folder).empty() && *fs::relative(path, folder).begin() != "..";
}

}  // namespace layerbench
