#include "harness/system/layouts.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

/// A build may copy, rename or strip what it links. Its build id survives that, so ours names the layouts:
/// this mark, and eight bytes of the link's own.
constexpr std::string_view build_id_mark = "layerbench:";
constexpr std::size_t link_id_bytes = 8;

fs::path layouts_folder(const fs::path& checkout) {
    return checkout / ".git/layerbench-layouts";
}

/// Of several -o, the last counts. A partial link makes an object file, which has no layout yet.
constexpr const char* linker_script = R"(#!/bin/sh
for argument; do
    case $argument in -r | --relocatable | -v | --version) exec {lld} "$@" ;; esac
done
id=$(od -An -N{id_bytes} -tx1 /dev/urandom | tr -d ' \n')
for seed in $(seq {count}); do
    {lld} "$@" --shuffle-sections="*=$seed" -o {folder}/"$id.$seed" 2>/dev/null || break
done
exec {lld} "$@" --build-id=0x{mark}"$id"
)";

void replace_with_link(const fs::path& file, const fs::path& source) {
    const fs::path draft = source.string() + ".link";
    fs::remove(draft);
    fs::create_hard_link(source, draft);
    fs::rename(draft, file);
}

}  // namespace

Environment Layouts::for_build(const fs::path& checkout, unsigned count) {
    const auto lld = find_program("ld.lld");
    if (!lld)
        throw UsageError{"--layouts links with lld, which is not installed. Install it: apt-get install lld"};
    const fs::path linkers = layouts_folder(checkout) / "linkers";
    fs::create_directories(linkers);
    const std::string script =
        fmt::format(fmt::runtime(linker_script), fmt::arg("lld", shell_quote(lld->string())),
                    fmt::arg("id_bytes", link_id_bytes), fmt::arg("count", count),
                    fmt::arg("folder", shell_quote(layouts_folder(checkout).string())),
                    fmt::arg("mark", boost::algorithm::hex_lower(std::string{build_id_mark})));
    for (const char* name : {"ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"}) {
        write_file(linkers / name, script);
        fs::permissions(linkers / name, fs::perms::owner_all);
    }
    const char* inherited = std::getenv("COMPILER_PATH");
    return {{"COMPILER_PATH", linkers.string() + (inherited == nullptr ? "" : std::string{":"} + inherited)}};
}

Layouts::Layouts(const fs::path& checkout, unsigned count) : count_{count} {
    const fs::path folder = layouts_folder(checkout);
    for (fs::recursive_directory_iterator entry{checkout}, end; entry != end; ++entry) {
        if (entry->path().filename() == ".git") entry.disable_recursion_pending();
        if (!fs::is_regular_file(entry->symlink_status())) continue;
        const std::string start = try_read(entry->path(), 4096).value_or("");
        const std::size_t mark = start.starts_with("\177ELF") ? start.find(build_id_mark) : std::string::npos;
        if (mark == std::string::npos) continue;
        const fs::path layouts =
            folder / boost::algorithm::hex_lower(start.substr(mark + build_id_mark.size(), link_id_bytes));
        if (!fs::exists(fmt::format("{}.{}", layouts.string(), count))) continue;
        files_.push_back({entry->path(), layouts, folder / fmt::format("original.{}", files_.size())});
    }
}

bool Layouts::reach(const fs::path& program) const {
    return std::ranges::any_of(files_, [&](const Linked& each) {
        std::error_code gone;
        return fs::equivalent(each.file, program, gone) ||
               each.file.filename().string().find(".so") != std::string::npos;
    });
}

Layouts::InPlace::InPlace(const Layouts& layouts, unsigned index) : layouts_{layouts} {
    for (const Linked& each : layouts.files_) {
        fs::remove(each.original);
        fs::create_hard_link(each.file, each.original);
        replace_with_link(each.file, fmt::format("{}.{}", each.layouts.string(), index + 1));
    }
}

Layouts::InPlace::~InPlace() {
    std::error_code ignored;  // The checkout is restored before its next use.
    for (const Linked& each : layouts_.files_) fs::rename(each.original, each.file, ignored);
}

}  // namespace layerbench
