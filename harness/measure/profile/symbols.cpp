#include "harness/measure/profile/symbols.hpp"

#include <fmt/format.h>

#include <cinttypes>

#include "base/text.hpp"
#include "harness/system/elf_file.hpp"
#include "harness/system/files.hpp"
#include "probe/shim/ledger.hpp"

namespace layerbench {
namespace {

/// A return address is just past its call, which may be the last instruction of its line.
std::uintptr_t call_before(std::uintptr_t address) {
    return address - 1;
}

}  // namespace

Symbols::Mappings Symbols::read_mappings(pid_t process) const {
    Mappings mappings;
    std::map<std::string, std::uintptr_t> biases;
    const std::string maps = try_read(fmt::format("/proc/{}/maps", process)).value_or("");
    for (const std::string_view line : split(maps, "\n")) {
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        const std::size_t path = line.find('/');
        if (path == std::string_view::npos ||
            std::sscanf(line.data(), "%" SCNxPTR "-%" SCNxPTR, &start, &end) != 2)
            continue;
        const std::string module{line.substr(path)};
        if (module.ends_with(shim::library_name) || module.starts_with("/dev/")) continue;
        if (!biases.contains(module))
            biases[module] = ElfFile{code_root_ + module}.has_fixed_addresses() ? 0 : start;
        mappings[end] = {start, biases[module], module};
    }
    return mappings;
}

const Symbols::Mapping* Symbols::mapping_of(pid_t process, std::uintptr_t address) const {
    const Mappings& mappings = processes_.at(process);
    const auto found = mappings.upper_bound(address);
    return found != mappings.end() && found->second.start <= address ? &found->second : nullptr;
}

void Symbols::want(pid_t process, std::span<const std::uintptr_t> addresses) {
    if (!processes_.contains(process)) processes_[process] = read_mappings(process);
    for (const std::uintptr_t address : addresses) {
        if (const Mapping* mapping = mapping_of(process, address))
            modules_[mapping->module][call_before(address) - mapping->bias];
    }
}

void Symbols::resolve() {
    for (auto& [module, calls] : modules_) find_frames(module, calls, code_root_);
}

Stack Symbols::stack(pid_t process, std::span<const std::uintptr_t> addresses) const {
    Stack frames;
    for (const std::uintptr_t address : addresses) {
        const Mapping* mapping = mapping_of(process, address);
        if (mapping == nullptr) continue;
        for (const Frame& frame : modules_.at(mapping->module).at(call_before(address) - mapping->bias))
            frames.push_back(&frame);
    }
    return frames;
}

}  // namespace layerbench
