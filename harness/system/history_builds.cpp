#include "harness/system/history_builds.hpp"

#include "base/text.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/as_built.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

/// The two ends of a stretch, and the commit between them.
constexpr std::size_t checkouts_of_history = 3;

constexpr std::uintmax_t least_free_bytes = 2'000'000'000;

template <typename Visit>
void for_each_file(const fs::path& checkout, Visit visit) {
    for (fs::recursive_directory_iterator entry{checkout}, end; entry != end; ++entry) {
        if (entry->path().filename() == ".git") entry.disable_recursion_pending();
        if (fs::is_regular_file(entry->symlink_status())) visit(entry->path());
    }
}

/// Returns whether a build on top of what is there will now give what a clean one would.
///
/// CMake knows what each object was made from, but keeps the options that it first saw, so it must forget
/// those. A plain makefile often misses a header, so there all sources are made to look new; and nothing is
/// known of how it takes a change to any other file.
bool rule_out_stale_files(const fs::path& checkout, std::vector<fs::path> changed) {
    std::erase_if(changed, [](const fs::path& file) { return file.extension() == ".md"; });
    const bool only_sources = std::ranges::all_of(
        changed, [&](const fs::path& file) { return is_source(file) && fs::exists(checkout / file); });
    std::vector<fs::path> caches;
    std::vector<fs::path> sources;
    for_each_file(checkout, [&](const fs::path& file) {
        if (file.filename() == "CMakeCache.txt") caches.push_back(file);
        if (is_source(file)) sources.push_back(file);
    });
    if (!only_sources) {
        for (const fs::path& cache : caches) fs::remove(cache);
    }
    if (!only_sources || !caches.empty()) return !caches.empty();

    const auto includes_any = [&](const fs::path& source) {
        const std::string text = try_read(source).value_or("");
        return std::ranges::any_of(changed, [&](const fs::path& file) {
            return text.find(file.filename().string() + '"') != std::string::npos ||
                   text.find(file.filename().string() + '>') != std::string::npos;
        });
    };
    if (std::ranges::none_of(sources, includes_any)) return true;
    for (const fs::path& file : sources) fs::last_write_time(file, fs::file_time_type::clock::now());
    return true;
}

}  // namespace

HistoryBuilds::HistoryBuilds(const CheckoutBuilder& builder)
    : builder_{builder}, cache_{cache_dir() / "searches" / fingerprint(builder.repository().top().string())} {
    fs::create_directories(cache_);
    lock_ = lock_folder(cache_);
}

std::string HistoryBuilds::copy_name(const std::string& commit, const std::string& command) const {
    return "-" + fingerprint(commit + builder_.settings(command));
}

std::optional<HistoryBuilds::Built> HistoryBuilds::bring_back(const std::string& commit,
                                                              const std::string& command,
                                                              const std::set<fs::path>& taken) {
    const std::string name = copy_name(commit, command);
    for (std::size_t index = 0; index < checkouts_of_history; ++index) {
        const AsBuilt files{checkout(index), name};
        if (taken.contains(checkout(index)) || !files.is_kept()) continue;
        files.restore();
        held_[checkout(index)] = {commit, command};
        return Built{checkout(index), name};
    }
    return std::nullopt;
}

HistoryBuilds::Built HistoryBuilds::build(const std::string& commit, const std::string& command,
                                          const std::set<fs::path>& taken) {
    std::size_t index = 0;
    while (taken.contains(checkout(index))) ++index;
    const fs::path target = checkout(index);
    if (!build_on_top(target, commit, command)) {
        // The copies of earlier builds outlast the checkout.
        const fs::path aside = cache_ / "aside";
        fs::remove_all(aside);
        if (fs::exists(target)) fs::rename(target, aside);
        builder_.repository().check_out(commit, target);
        std::error_code none;
        const bool has_room = fs::space(cache_).available > least_free_bytes;
        for (const auto& entry : fs::directory_iterator{aside / ".git", none}) {
            if (has_room && entry.path().filename().string().starts_with("layerbench-as-built"))
                fs::rename(entry.path(), target / ".git" / entry.path().filename());
        }
        fs::remove_all(aside);
        held_.erase(target);
        build_in(target, commit, command);
    }
    held_[target] = {commit, command};
    const std::string name = copy_name(commit, command);
    AsBuilt{target, name}.discard();
    AsBuilt{target, name}.keep();
    return {target, name};
}

/// Returns whether it did. Some commands, such as "mkdir build && ...", work only in a clean checkout. So
/// only a failure there is the commit's own.
bool HistoryBuilds::build_on_top(const fs::path& checkout, const std::string& commit,
                                 const std::string& command) {
    if (!held_.contains(checkout) || held_.at(checkout).command != command ||
        fs::space(cache_).available <= least_free_bytes)
        return false;
    const std::string& earlier = held_.at(checkout).commit;
    const AsBuilt files{checkout, copy_name(earlier, command)};
    if (!files.is_kept()) return false;
    files.restore();
    if (!rule_out_stale_files(checkout, builder_.repository().move_checkout(checkout, earlier, commit)))
        return false;
    try {
        build_in(checkout, commit, command);
    } catch (const InvalidRun&) {
        return false;
    }
    return true;
}

void HistoryBuilds::build_in(const fs::path& checkout, const std::string& commit,
                             const std::string& command) const {
    builder_.build({.command = command,
                    .checkout = checkout,
                    .side = commit.substr(0, 12),
                    .title = builder_.repository().describe(commit),
                    .advice = "Its checkout has no ignored files."});
}

void HistoryBuilds::clear() {
    for (const auto& entry : fs::directory_iterator{cache_}) fs::remove_all(entry.path());
    held_.clear();
}

}  // namespace layerbench
