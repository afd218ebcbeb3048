#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/paths.hpp"

struct Dwarf;
struct Dwfl;
struct Dwfl_Module;
struct Elf;

namespace layerbench {

/// A program or a library, as libdw reads it. One that cannot be read has nothing in it. Addresses are those
/// that the file itself uses.
class ElfFile {
public:
    explicit ElfFile(const fs::path& path);

    /// Whether the file's addresses are those of the running process.
    [[nodiscard]] bool has_fixed_addresses() const;

    /// What to add to a place in the file's code to get its address.
    [[nodiscard]] std::uintptr_t code_shift() const;

    /// False once it is stripped.
    [[nodiscard]] bool has_symbol_table() const;

    struct Function {
        std::string_view symbol;  ///< Valid while the file is.
        std::uintptr_t size = 0;
    };

    /// By their first address. Of several names for one, an exported one comes last.
    [[nodiscard]] std::multimap<std::uintptr_t, Function> functions() const;

    [[nodiscard]] bool defines(std::string_view symbol) const;

    /// Whether one of its functions calls another, which may be a library's.
    [[nodiscard]] bool calls(std::string_view caller, std::string_view callee) const;

    /// From the file, or from another on this host that it points to. Null without any.
    [[nodiscard]] Dwarf* debug_info() const;

private:
    [[nodiscard]] std::string_view bytes_at(std::uintptr_t address, std::size_t most) const;
    [[nodiscard]] std::vector<std::uintptr_t> slots_for(std::string_view imported) const;

    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
    Dwfl_Module* module_ = nullptr;
    Elf* elf_ = nullptr;
};

/// The addresses that machine code at `address` may call, or load a pointer from. It finds a few too many,
/// and knows the ELF machines EM_X86_64 and EM_AARCH64.
std::vector<std::uintptr_t> addresses_used_by(std::string_view code, std::uintptr_t address,
                                              unsigned machine);

/// Any other than a C++ symbol stays as it is.
std::string demangled(const std::string& symbol);

}  // namespace layerbench
