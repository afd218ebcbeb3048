#include "harness/system/checkout_builder.hpp"

#include <fmt/format.h>

#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {

CheckoutBuilder::CheckoutBuilder() : repository_{"."}, folder_{fs::current_path()} {}

Revisions CheckoutBuilder::resolve(const std::string& range) const {
    const std::size_t dots = std::min(range.find(".."), range.size());
    const bool from_merge_base = range.compare(dots, 3, "...") == 0;
    const std::string base = dots == 0 ? "HEAD" : range.substr(0, dots);
    const std::string head = range.substr(std::min(range.size(), dots + (from_merge_base ? 3 : 2)));
    return {from_merge_base ? repository_.merge_base(base, head.empty() ? "HEAD" : head)
                            : repository_.resolve(base),
            head.empty() ? std::nullopt : std::optional{repository_.resolve(head)}};
}

void CheckoutBuilder::lay_over(const std::vector<fs::path>& paths) {
    const fs::path& top = repository_.top();
    overlay_.clear();
    for (const fs::path& given : paths) {
        const fs::path whole = fs::absolute(given).lexically_normal();
        const fs::path path = fs::weakly_canonical(whole.parent_path()) / whole.filename();
        const fs::path below = path.lexically_relative(top);
        if (!fs::exists(path) || below.empty() || *below.begin() == ".." || *below.begin() == ".git" ||
            below == ".")
            throw UsageError{fmt::format(
                "--with names {}, which is no file or folder below {}. Give one that the working tree has.",
                given.string(), top.string())};
        const std::vector<fs::path> files = fs::is_directory(fs::symlink_status(path))
                                                ? repository_.working_files(below)
                                                : std::vector<fs::path>{};
        files.empty() ? overlay_.push_back(below)
                      : void(overlay_.insert(overlay_.end(), files.begin(), files.end()));
    }
}

std::optional<std::string> CheckoutBuilder::committed(const std::string& commit, const fs::path& file) const {
    if (std::ranges::count(overlay_, fs::relative(file, repository_.top())) > 0) return std::nullopt;
    return repository_.read(commit, file);
}

std::string CheckoutBuilder::settings(const std::string& command) const {
    std::string settings = command + '\n' + folder_.string();
    for (const char* name : {"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE"}) {
        const char* value = std::getenv(name);
        settings += fmt::format("\n{}", value == nullptr ? "" : value);
    }
    // A compiler upgrade between two runs must not pass for the user's change.
    const char* compiler = std::getenv("CXX");
    if (const auto program = find_program(compiler == nullptr ? "c++" : compiler)) {
        settings += fmt::format("\n{}", fs::last_write_time(*program).time_since_epoch().count());
    }
    const auto add = [&](const fs::path& file) {
        settings += file.string() + fingerprint(try_read(file).value_or(""));
    };
    for (const fs::path& laid : overlay_) {
        const fs::path path = repository_.top() / laid;
        if (!fs::is_directory(path)) {
            add(path);
            continue;
        }
        for (const auto& entry : fs::recursive_directory_iterator{path}) add(entry.path());
    }
    return settings;
}

void CheckoutBuilder::build(Build build) const {
    for (const fs::path& path : overlay_) {
        const fs::path copy = build.checkout / path;
        fs::remove_all(copy);
        fs::create_directories(copy.parent_path());
        fs::copy(repository_.top() / path, copy,
                 fs::copy_options::recursive | fs::copy_options::copy_symlinks);
        // What the user's own build made must look older than its sources.
        if (fs::is_regular_file(fs::symlink_status(copy)) && !is_source(copy))
            fs::last_write_time(copy, fs::file_time_type::clock::now() - 24h);
    }
    build.folder = counterpart(build.checkout, folder_);
    fs::create_directories(build.folder);
    try {
        run_build(build);
    } catch (InvalidRun& failed) {
        if (const auto wanted = wanted_by(failed.problem.output + " " + build.command, build.checkout))
            failed.problem.message += fmt::format(
                " It lacks {0}, which the working tree has. To lay that over every revision, add --with {0}",
                shell_quote(fs::relative(repository_.top() / *wanted, folder_).string()));
        throw;
    }
}

/// The first file or folder that a failed build names, and that only the working tree has.
std::optional<fs::path> CheckoutBuilder::wanted_by(const std::string& output,
                                                   const fs::path& checkout) const {
    std::set<fs::path> named;
    for (std::string_view word : split(output, " \t\n/:,;'`\"()<>")) {
        if (word.ends_with('.')) word.remove_suffix(1);
        named.insert(word);
    }
    if (output.find("No rule to make target") != std::string::npos ||
        output.find("no makefile found") != std::string::npos)
        named.insert("Makefile");
    for (const fs::path& file : repository_.working_files(".")) {
        fs::path missing;
        bool is_named = false;
        for (fs::path path = file; !path.empty() && !fs::exists(fs::symlink_status(checkout / path));
             path = path.parent_path()) {
            missing = path;
            is_named = is_named || named.contains(path.filename()) ||
                       (is_source(path) && named.contains(path.stem()));
        }
        if (is_named && (missing != file || is_source(file) ||
                         !try_read(repository_.top() / file, 4).value_or("").starts_with("\177ELF")))
            return missing;
    }
    return std::nullopt;
}

fs::path CheckoutBuilder::counterpart(const fs::path& checkout, const fs::path& path) const {
    const fs::path whole = fs::absolute(path);  // It may exist only in that checkout.
    const fs::path& top = repository_.top();
    return is_within(whole, top) ? checkout / fs::relative(whole, top) : path;
}

std::string CheckoutBuilder::objection_to(const fs::path& program, const fs::path& cache,
                                          fs::file_time_type since) const {
    if (program.empty() || is_within(program, cache)) return {};
    if (is_within(program, repository_.top())) return "is in your checkout";
    std::error_code ignored;
    return fs::last_write_time(program, ignored) >= since
               ? "was written outside the checkouts, where one build replaces the other"
               : "";
}

}  // namespace layerbench
