#include "harness/measure/profile/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "harness/system/elf_file.hpp"

namespace layerbench {
namespace {

using Addresses = std::set<std::uintptr_t>;

/// Those that are in the entry's code. The linker leaves code that it has discarded at zero.
Addresses within(Dwarf_Die& entry, const Addresses& addresses) {
    Addresses found;
    Dwarf_Addr base = 0;
    Dwarf_Addr from = 0;
    Dwarf_Addr to = 0;
    for (std::ptrdiff_t next = 0;
         !addresses.empty() && (next = dwarf_ranges(&entry, next, &base, &from, &to)) > 0;) {
        if (from != 0 && from < to) found.insert(addresses.lower_bound(from), addresses.lower_bound(to));
    }
    return found;
}

const char* text_attribute(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute{};
    return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

unsigned number_attribute(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute{};
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
    return static_cast<unsigned>(number);
}

std::string function_name(Dwarf_Die& entry) {
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
        if (const char* name = text_attribute(entry, attribute)) return readable_name(name);
    }
    return {};
}

/// The debug information of one source file.
class CompiledUnit {
public:
    /// With -gsplit-dwarf, the program keeps the lines, and `split` has the functions, from a .dwo file.
    CompiledUnit(Dwarf_Die unit, Dwarf_Die split, Addresses addresses)
        : unit_{unit}, addresses_{std::move(addresses)} {
        dwarf_getsrcfiles(&unit_, &files_, nullptr);
        find_functions(split.addr != nullptr ? split : unit_, {});
    }

    /// Innermost first.
    std::vector<Frame> frames_at(std::uintptr_t address) {
        std::vector<Frame> frames(1);
        int line = 0;
        Dwarf_Line* row = dwarf_getsrc_die(&unit_, address);
        dwarf_lineno(row, &line);
        place(frames.back(), dwarf_linesrc(row, nullptr, nullptr), line);
        std::vector<Dwarf_Die>& functions = functions_[address];
        for (auto function = functions.rbegin(); function != functions.rend(); ++function) {
            frames.back().function = function_name(*function);
            if (dwarf_tag(&*function) != DW_TAG_inlined_subroutine) break;
            frames.back().is_inlined = true;
            const unsigned file = number_attribute(*function, DW_AT_call_file);
            place(frames.emplace_back(), dwarf_filesrc(files_, file, nullptr, nullptr),
                  number_attribute(*function, DW_AT_call_line));
        }
        return frames;
    }

private:
    /// `inside` are the addresses in the parent's code. A lambda is listed in its function, but lies outside
    /// it.
    void find_functions(Dwarf_Die& parent, const Addresses& inside) {
        Dwarf_Die entry{};
        for (int end = dwarf_child(&parent, &entry); end == 0; end = dwarf_siblingof(&entry, &entry)) {
            const int tag = dwarf_tag(&entry);
            if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) {
                find_functions(entry, inside);
                continue;
            }
            const Addresses own = within(entry, tag == DW_TAG_subprogram ? addresses_ : inside);
            for (const std::uintptr_t address : own) functions_[address].push_back(entry);
            if (tag == DW_TAG_subprogram || !own.empty()) find_functions(entry, own);
        }
    }

    void place(Frame& frame, const char* file, unsigned line) {
        if (file == nullptr || line == 0) return;
        const char* folder = text_attribute(unit_, DW_AT_comp_dir);
        frame.file = (fs::path{folder == nullptr ? "" : folder} / file).lexically_normal();
        frame.line = line;
    }

    Dwarf_Die unit_;
    Addresses addresses_;
    Dwarf_Files* files_ = nullptr;
    std::map<std::uintptr_t, std::vector<Dwarf_Die>> functions_;  ///< Outermost first.
};

/// Each unit is asked for its addresses, since Clang writes no index of them.
void find_lines(Dwarf* debug_info, FramesByAddress& wanted) {
    Addresses left;
    for (const auto& [address, frames] : wanted) left.insert(address);
    Dwarf_Die entry{};
    for (Dwarf_CU* next = nullptr;
         dwarf_get_units(debug_info, next, &next, nullptr, nullptr, &entry, nullptr) == 0;) {
        const Addresses own = within(entry, left);
        if (own.empty()) continue;
        Dwarf_Die split{};
        dwarf_cu_info(next, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
        CompiledUnit unit{entry, split, own};
        for (const std::uintptr_t address : own) {
            wanted[address] = unit.frames_at(address);
            left.erase(address);
        }
    }
}

}  // namespace

void find_frames(const std::string& module, FramesByAddress& wanted, const std::string& code_root) {
    const ElfFile file{code_root + module};
    find_lines(file.debug_info(), wanted);
    const auto functions = file.functions();
    for (auto& [address, frames] : wanted) {
        if (frames.empty()) frames.emplace_back();
        // Debug information has only the last word of the name of a function that is private to its file.
        const bool wants_symbol = frames.back().function.empty() || !is_system_library(module);
        if (auto at = functions.upper_bound(address); wants_symbol && at != functions.begin()) {
            const auto& [start, function] = *--at;
            if (address < start + function.size) frames.back().function = readable_name(function.symbol);
        }
        for (Frame& frame : frames) {
            frame.module = module;
            frame.offset = address;
            if (frame.function == "operator()") frame.function = "{lambda}";
        }
    }
}

std::string readable_name(std::string_view symbol) {
    // A clone's suffix and a version say nothing to the reader, and a name that is still mangled says less.
    const std::string name = demangled(std::string{symbol.substr(0, symbol.find_first_of(".@"))});
    return name.starts_with("_Z") ? "" : replace_all(short_name(name), "__cxx11::", "");
}

}  // namespace layerbench
