#include "harness/system/as_built.hpp"

#include <set>
#include <stdexcept>

#include "harness/system/process.hpp"

namespace layerbench {
namespace {

/// With times and modes. Where the file system can, the copy shares the original's blocks.
void copy_into(const std::vector<std::string>& paths, const fs::path& folder) {
    if (paths.empty()) return;
    Launch launch{{"cp", "--archive", "--reflink=auto", "--target-directory", folder, "--"}};
    launch.arguments.insert(launch.arguments.end(), paths.begin(), paths.end());
    if (const Finished copied = run(launch); copied.status != 0)
        throw std::runtime_error{"cannot copy files to " + folder.string() + ": " + copied.output};
}

std::set<fs::path> names_in(const fs::path& folder) {
    std::set<fs::path> names;
    for (const auto& entry : fs::directory_iterator{folder}) names.insert(entry.path().filename());
    names.erase(".git");
    return names;
}

bool is_unchanged(const fs::path& file, const fs::path& original) {
    const fs::file_type type = fs::symlink_status(original).type();
    if (fs::symlink_status(file).type() != type) return false;
    if (type == fs::file_type::symlink) return fs::read_symlink(file) == fs::read_symlink(original);
    return type != fs::file_type::regular || (fs::file_size(file) == fs::file_size(original) &&
                                              fs::last_write_time(file) == fs::last_write_time(original));
}

/// Returns whether anything differed.
bool make_alike(const fs::path& folder, const fs::path& original) {
    bool differed = false;
    std::set<fs::path> missing = names_in(original);
    for (const fs::path& name : names_in(folder)) {
        if (!is_unchanged(folder / name, original / name)) {
            fs::remove_all(folder / name);
            differed = true;
            continue;
        }
        missing.erase(name);
        if (fs::is_directory(fs::symlink_status(folder / name)))
            differed = make_alike(folder / name, original / name) || differed;
    }
    std::vector<std::string> paths;
    paths.reserve(missing.size());
    for (const fs::path& name : missing) paths.push_back(original / name);
    copy_into(paths, folder);
    return differed || !paths.empty();
}

}  // namespace

void AsBuilt::keep() const {
    const fs::path unfinished = copy().string() + ".part";
    fs::create_directories(unfinished);
    make_alike(unfinished, checkout_);
    fs::rename(unfinished, copy());
}

bool AsBuilt::is_kept() const {
    return fs::exists(copy());
}

bool AsBuilt::restore() const {
    return make_alike(checkout_, copy());
}

void AsBuilt::restore_after_process() {
    const auto began = Clock::now();
    if (!is_written_to_ && began < next_look_) return;
    is_written_to_ = restore() || is_written_to_;
    next_look_ = Clock::now() + 20 * (Clock::now() - began);
}

}  // namespace layerbench
