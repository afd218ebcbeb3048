#include "harness/system/installation.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/text.hpp"

namespace layerbench {
namespace {

fs::path part(const fs::path& relative) {
    static const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    fs::path path = prefix / relative;
    if (!fs::exists(path)) {
        throw std::runtime_error{
            path.string() +
            " is missing. Run make or install it again, and keep bin/, lib/ and share/ together."};
    }
    return path;
}

}  // namespace

fs::path bundled_server() {
    return part("bin/layerbench-server");
}

fs::path helper_file(std::string_view name) {
    return part(fs::path{"lib/layerbench"} / name);
}

fs::path bundled_profiles() {
    return part("share/layerbench/profiles");
}

fs::path bundled_rung_examples() {
    return part("share/layerbench/examples/rungs");
}

fs::path bundled_profile_schema() {
    return part("share/layerbench/schemas/profile.json");
}

fs::path bundled_rules() {
    return part("share/layerbench/profiles/rules/buckets.toml");
}

fs::path cache_dir() {
    const char* cache = std::getenv("XDG_CACHE_HOME");
    if (cache != nullptr && *cache == '/') return fs::path{cache} / "layerbench";
    const char* home = std::getenv("HOME");
    if (home != nullptr && ::access(home, W_OK) == 0) return fs::path{home} / ".cache/layerbench";
    return fs::temp_directory_path() / fmt::format("layerbench-cache-{}", ::getuid());
}

std::optional<fs::path> find_program(std::string_view name) {
    const char* path = std::getenv("PATH");
    for (const std::string_view folder : split(path == nullptr ? "/usr/bin:/bin" : path, ":")) {
        fs::path candidate = fs::path{folder} / name;
        if (::access(candidate.c_str(), X_OK) == 0 && !fs::is_directory(candidate)) return candidate;
    }
    return std::nullopt;
}

}  // namespace layerbench
