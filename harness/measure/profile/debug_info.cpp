#include "harness/measure/profile/debug_info.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <cstring>

#include "base/text.hpp"
#include "harness/system/process.hpp"

namespace layerbench {
namespace {

template <typename Record>
Record record_at(const std::string& bytes, std::size_t offset) {
    Record record{};
    if (offset < bytes.size() && sizeof record <= bytes.size() - offset)
        std::memcpy(&record, &bytes[offset], sizeof record);
    return record;
}

std::string start_of(const std::string& module) {
    return try_read(module, 4096).value_or("");
}

std::string readable_name(std::string_view function) {
    const std::string name = function == "??" ? "" : replace_all(short_name(function), "__cxx11::", "");
    return name.substr(0, name.find('.'));  // A clone's suffix says nothing to the reader.
}

/// The functions of the symbol table, by their first address.
std::map<std::uintptr_t, std::string> symbols_of(const std::string& module) {
    const Captured listed = capture({{"nm", "--demangle", "--no-recurse-limit", "--defined-only", module}});
    std::map<std::uintptr_t, std::string> symbols;
    for (const std::string_view line : split(listed.output, "\n")) {
        const std::size_t blank = line.find(' ');
        if (blank != std::string_view::npos && blank + 3 < line.size() &&
            std::string_view{"tTwW"}.find(line[blank + 1]) != std::string_view::npos)
            symbols[std::strtoull(line.data(), nullptr, 16)] = line.substr(blank + 3);
    }
    return symbols;
}

/// Debug information has only the last word of the name of a function that is private to its file.
void complete_names(const std::string& module, FramesByAddress& found) {
    if (is_system_library(module)) return;
    const auto symbols = symbols_of(module);
    for (auto& [address, frames] : found) {
        for (Frame& frame : frames) {
            const auto next = symbols.upper_bound(address);
            if (!frame.is_inlined && !frame.file.empty() && next != symbols.begin())
                frame.function = readable_name(std::prev(next)->second);
            if (frame.function == "operator()") frame.function = "{lambda}";
        }
    }
}

}  // namespace

void find_frames(const std::string& module, FramesByAddress& wanted) {
    // Asked about an inlined function that is private to its file, addr2line first gives the name of the
    // function around it. Its second answer is right.
    std::string list;
    for (const auto& [address, frames] : wanted) list += fmt::format("{0:#x}\n{0:#x}\n", address);
    const MemoryFile input{list};
    const Captured answer = capture(
        {in_shell("exec addr2line --addresses --functions --inlines --demangle --no-recurse-limit --exe " +
                  shell_quote(module) + " <" + input.path().string())});
    const auto lines = split(answer.output, "\n");
    std::uintptr_t address = 0;
    for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
        if (lines[i].starts_with("0x")) {
            address = std::stoull(std::string{lines[i]}, nullptr, 16);
            wanted[address].clear();
            continue;
        }
        const std::string_view function = lines[i];
        const std::string place{lines[++i]};
        const std::size_t colon = place.rfind(':');
        const auto line = static_cast<unsigned>(std::atoi(&place[colon + 1]));
        std::vector<Frame>& frames = wanted[address];
        if (!frames.empty()) frames.back().is_inlined = true;
        frames.push_back({.module = module,
                          .offset = address,
                          .function = readable_name(function),
                          .file = line == 0 ? "" : fs::path{place.substr(0, colon)}.lexically_normal(),
                          .line = line});
    }
    complete_names(module, wanted);
    for (auto& [offset, frames] : wanted) {
        if (frames.empty()) frames.push_back({.module = module, .offset = offset});
    }
}

bool has_fixed_addresses(const std::string& module) {
    return record_at<Elf64_Ehdr>(start_of(module), 0).e_type == ET_EXEC;
}

std::uintptr_t code_shift(const std::string& module) {
    const std::string start = start_of(module);
    const auto header = record_at<Elf64_Ehdr>(start, 0);
    for (std::size_t i = 0; i < header.e_phnum; ++i) {
        const auto segment = record_at<Elf64_Phdr>(start, header.e_phoff + i * header.e_phentsize);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
            return segment.p_vaddr - segment.p_offset;
    }
    return 0;
}

}  // namespace layerbench
