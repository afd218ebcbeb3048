#include "harness/system/elf_file.hpp"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares it again, and differently.
#include <demangle.h>
#include <elfutils/libdwfl.h>
#include <gelf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>

namespace layerbench {
namespace {

/// A stub that leads to a library's function is no longer than this.
constexpr std::size_t stub_bytes = 16;

/// libdw would download what it cannot find, if the environment names a server.
int find_local_debug_info(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                          const char* file, const char* link, GElf_Word checksum, char** found) {
    constexpr const char* variable = "DEBUGINFOD_URLS";
    std::optional<std::string> servers;
    if (const char* set = std::getenv(variable)) servers = set;
    ::unsetenv(variable);
    const int descriptor =
        dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, found);
    if (servers) ::setenv(variable, servers->c_str(), 1);
    return descriptor;
}

constexpr Dwfl_Callbacks local_files{.find_debuginfo = find_local_debug_info};

GElf_Ehdr elf_header(Elf* elf) {
    GElf_Ehdr header{};
    gelf_getehdr(elf, &header);
    return header;
}

std::optional<GElf_Phdr> code_segment(Elf* elf) {
    GElf_Phdr segment{};
    for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) return segment;
    }
    return std::nullopt;
}

std::vector<std::pair<Elf_Scn*, GElf_Shdr>> sections_of_type(Elf* elf, GElf_Word type) {
    std::vector<std::pair<Elf_Scn*, GElf_Shdr>> found;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header{};
        if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type)
            found.emplace_back(section, header);
    }
    return found;
}

std::uint32_t word_at(std::string_view code, std::size_t at) {
    std::uint32_t word = 0;
    std::memcpy(&word, &code[at], sizeof word);
    return word;
}

std::intptr_t sign_extended(std::uint32_t value, unsigned bits) {
    return static_cast<std::int32_t>(value << (32 - bits)) >> (32 - bits);
}

}  // namespace

ElfFile::ElfFile(const fs::path& path) : session_{dwfl_begin(&local_files), dwfl_end} {
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    GElf_Addr bias = 0;
    elf_ = dwfl_module_getelf(module_, &bias);
}

bool ElfFile::has_fixed_addresses() const {
    return elf_header(elf_).e_type == ET_EXEC;
}

std::uintptr_t ElfFile::code_shift() const {
    const auto segment = code_segment(elf_);
    return segment ? segment->p_vaddr - segment->p_offset : 0;
}

bool ElfFile::has_symbol_table() const {
    return !sections_of_type(elf_, SHT_SYMTAB).empty();
}

std::multimap<std::uintptr_t, ElfFile::Function> ElfFile::functions() const {
    std::multimap<std::uintptr_t, Function> found;
    for (int index = 0, count = dwfl_module_getsymtab(module_); index < count; ++index) {
        GElf_Sym symbol{};
        GElf_Addr address = 0;
        GElf_Word section = SHN_UNDEF;
        const char* name =
            dwfl_module_getsym_info(module_, index, &symbol, &address, &section, nullptr, nullptr);
        if (name != nullptr && section != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            found.emplace(address, Function{name, symbol.st_size});
    }
    return found;
}

bool ElfFile::defines(std::string_view symbol) const {
    return std::ranges::any_of(functions(),
                               [symbol](const auto& each) { return each.second.symbol == symbol; });
}

bool ElfFile::calls(std::string_view caller, std::string_view callee) const {
    const auto used_at = [this](std::uintptr_t address, std::size_t size) {
        return addresses_used_by(bytes_at(address, size), address, elf_header(elf_).e_machine);
    };
    std::vector<std::uintptr_t> used;
    std::vector<std::uintptr_t> wanted = slots_for(callee);
    for (const auto& [address, function] : functions()) {
        if (function.symbol == caller) used = used_at(address, function.size);
        if (function.symbol == callee) wanted.push_back(address);
    }
    const auto is_wanted = [&](std::uintptr_t address) { return std::ranges::count(wanted, address) > 0; };
    return std::ranges::any_of(used, [&](std::uintptr_t address) {
        return is_wanted(address) || std::ranges::any_of(used_at(address, stub_bytes), is_wanted);
    });
}

Dwarf* ElfFile::debug_info() const {
    Dwarf_Addr bias = 0;
    return dwfl_module_getdwarf(module_, &bias);
}

std::string_view ElfFile::bytes_at(std::uintptr_t address, std::size_t most) const {
    std::size_t size = 0;
    const char* file = elf_rawfile(elf_, &size);
    const std::uintptr_t offset = address - code_shift();
    return offset < size ? std::string_view{file, size}.substr(offset, most) : std::string_view{};
}

/// Where the loader writes the address of a library's function.
std::vector<std::uintptr_t> ElfFile::slots_for(std::string_view imported) const {
    std::vector<std::uintptr_t> slots;
    for (const auto& [section, header] : sections_of_type(elf_, SHT_RELA)) {
        Elf_Scn* symbols = elf_getscn(elf_, header.sh_link);
        GElf_Shdr symbols_header{};
        gelf_getshdr(symbols, &symbols_header);
        GElf_Rela relocation{};
        for (int index = 0; gelf_getrela(elf_getdata(section, nullptr), index, &relocation) != nullptr;
             ++index) {
            GElf_Sym symbol{};
            gelf_getsym(elf_getdata(symbols, nullptr), static_cast<int>(GELF_R_SYM(relocation.r_info)),
                        &symbol);
            const char* name = elf_strptr(elf_, symbols_header.sh_link, symbol.st_name);
            if (name != nullptr && name == imported) slots.push_back(relocation.r_offset);
        }
    }
    return slots;
}

std::vector<std::uintptr_t> addresses_used_by(std::string_view code, std::uintptr_t address,
                                              unsigned machine) {
    std::vector<std::uintptr_t> used;
    // Any four bytes may be a distance from the end of their instruction.
    for (std::size_t at = 0; machine == EM_X86_64 && at + 4 <= code.size(); ++at)
        used.push_back(address + at + 4 + sign_extended(word_at(code, at), 32));
    std::uintptr_t page = 0;
    for (std::size_t at = 0; machine == EM_AARCH64 && at + 4 <= code.size(); at += 4) {
        const std::uint32_t word = word_at(code, at);
        const bool is_bl = (word & 0xfc000000) == 0x94000000;
        const bool is_adrp = (word & 0x9f000000) == 0x90000000;
        const bool is_ldr = (word & 0xffc00000) == 0xf9400000;
        if (is_bl) used.push_back(address + at + 4 * sign_extended(word, 26));
        if (is_adrp) page = (address + at) / 4096 + sign_extended((word >> 5 << 2) | (word >> 29 & 3), 21);
        if (is_ldr) used.push_back(4096 * page + 8 * std::uintptr_t{word >> 10 & 0xfff});
    }
    return used;
}

// The C++ library's own demangler gives up on names as long as Beast's.
std::string demangled(const std::string& symbol) {
    const std::unique_ptr<char, void (*)(void*)> name{
        cplus_demangle_v3(symbol.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT), std::free};
    return name ? name.get() : symbol;
}

}  // namespace layerbench
