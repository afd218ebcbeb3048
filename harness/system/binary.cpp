#include "harness/system/binary.hpp"

#include <fmt/format.h>

#include <array>
#include <fstream>

#include "base/text.hpp"
#include "harness/system/elf_file.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

constexpr std::size_t chunk_bytes = 1 << 20;
constexpr std::size_t overlap_bytes = 4096;
constexpr int most_chunks = 1024;

/// The C strings in `bytes` that start with `prefix`, given to `use`.
template <typename Use>
void each_string(std::string_view bytes, std::string_view prefix, Use use) {
    for (std::size_t at = 0; (at = bytes.find(prefix, at)) != std::string_view::npos; ++at) {
        const std::size_t end = bytes.find('\0', at);
        if (at > 0 && bytes[at - 1] == '\0' && end != std::string_view::npos) use(bytes.substr(at, end - at));
    }
}

struct Evidence {
    bool optimized_unit = false;
    bool unoptimized_unit = false;
    bool outlined_move = false;
    bool cpp_library = false;
};

void scan(std::string_view bytes, BuildTraits& traits, Evidence& evidence) {
    // GCC's debug information records the flags of each source file.
    each_string(bytes, "GNU C++", [&](std::string_view flags) {
        if (flags.find(" -g") == std::string_view::npos) return;
        const std::size_t level = flags.rfind(" -O");
        const bool optimized = level != std::string_view::npos && !flags.substr(level).starts_with(" -O0");
        (optimized ? evidence.optimized_unit : evidence.unoptimized_unit) = true;
    });
    // Without it, a symbol for std::move or std::forward tells: any optimizer inlines them.
    for (const std::string_view symbol : {"_ZSt4moveI", "_ZSt7forwardI"}) {
        each_string(bytes, symbol, [&](std::string_view) { evidence.outlined_move = true; });
    }
    each_string(bytes, "__asan_init", [&](std::string_view) { traits.sanitizer = "AddressSanitizer"; });
    each_string(bytes, "__tsan_init", [&](std::string_view) { traits.sanitizer = "ThreadSanitizer"; });
    each_string(bytes, "__ubsan_handle_", [&](std::string_view) {
        if (traits.sanitizer.empty()) traits.sanitizer = "UndefinedBehaviorSanitizer";
    });
    each_string(bytes, "GCC: (", [&](std::string_view version) { traits.compiler = version; });

    for (const std::string_view maker : {"", "Debian ", "Ubuntu "})
        each_string(bytes, std::string{maker} + "clang version ",
                    [&](std::string_view version) { traits.clang = version; });
    for (const std::string_view name : {"St9exception", "_Znwm"}) {
        if (bytes.find(name) != std::string_view::npos) evidence.cpp_library = true;
    }
    for (const auto& [symbol, name] : {std::pair{"N8Pistache4Http", "pistache"}, {"N7httplib", "httplib"}}) {
        if (bytes.find(symbol) != std::string_view::npos) traits.framework = name;
    }
    if (bytes.find("\xff Go buildinf:") != std::string_view::npos) traits.runtime = "Go";
}

/// The standard one, and no other, asks for the new-handler when malloc has failed.
OperatorNew operator_new_in(const fs::path& program) {
    const ElfFile file{program};
    if (!file.has_symbol_table()) return OperatorNew::unknown;
    const bool is_standard = !file.defines("_Znwm") ||
                             (file.calls("_Znwm", "_ZSt15get_new_handlerv") && file.calls("_Znwm", "malloc"));
    return is_standard ? OperatorNew::standard : OperatorNew::replaced;
}

std::string runtime_in(const std::string& maps) {
    constexpr std::array<std::pair<const char*, const char*>, 14> runtimes{{{"/bin/node", "Node.js"},
                                                                            {"/libnode.so", "Node.js"},
                                                                            {"/bin/deno", "Deno"},
                                                                            {"/bin/bun\n", "Bun"},
                                                                            {"/libjvm.so", "the JVM"},
                                                                            {"/libcoreclr.so", ".NET"},
                                                                            {"/bin/python", "Python"},
                                                                            {"/libpython", "Python"},
                                                                            {"/libruby", "Ruby"},
                                                                            {"/bin/ruby", "Ruby"},
                                                                            {"bin/php", "PHP"},
                                                                            {"/bin/perl", "Perl"},
                                                                            {"/beam.smp", "Erlang"},
                                                                            {"/libluajit", "LuaJIT"}}};
    for (const auto& [file, name] : runtimes) {
        if (maps.find(file) != std::string::npos) return name;
    }
    return {};
}

std::optional<fs::file_time_type> newest_own_code(const std::string& maps) {
    std::optional<fs::file_time_type> newest;
    for (const std::string_view line : split(maps, "\n")) {
        const std::string_view file = line.substr(std::min(line.find('/'), line.size()));
        if (line.find(" r-xp ") == std::string_view::npos || file.starts_with("/lib") ||
            (file.starts_with("/usr/") && !file.starts_with("/usr/src/") &&
             !file.starts_with("/usr/local/src/")))
            continue;
        std::error_code gone;
        if (const auto time = fs::last_write_time(file, gone); !gone)
            newest = std::max(newest.value_or(time), time);
    }
    return newest;
}

}  // namespace

BuildTraits inspect_build(pid_t process) {
    BuildTraits traits;
    const fs::path exe = fmt::format("/proc/{}/exe", process);
    std::error_code ignored;
    traits.program = fs::read_symlink(exe, ignored);

    Evidence evidence;
    std::ifstream file{exe, std::ios::binary};
    std::string window(overlap_bytes + chunk_bytes, '\0');
    for (int chunk = 0; file && chunk < most_chunks; ++chunk) {
        file.read(&window[overlap_bytes], chunk_bytes);
        scan(std::string_view{window}.substr(0, overlap_bytes + file.gcount()), traits, evidence);
        window.replace(0, overlap_bytes, window, chunk_bytes, overlap_bytes);
    }
    traits.unoptimized = !evidence.optimized_unit && (evidence.unoptimized_unit || evidence.outlined_move);

    const std::string maps = try_read(fmt::format("/proc/{}/maps", process)).value_or("");
    traits.is_static = !maps.empty() && maps.find("/ld-") == std::string::npos;
    traits.uses_musl =
        maps.find("/ld-musl") != std::string::npos || maps.find("musl/libc.so") != std::string::npos;
    for (const char* name : {"jemalloc", "tcmalloc", "mimalloc"}) {
        if (maps.find(std::string{"/lib"} + name) != std::string::npos) traits.allocator = name;
    }

    if (traits.runtime.empty()) traits.runtime = runtime_in(maps);
    const bool loads_cpp_library =
        maps.find("/libstdc++.so") != std::string::npos || maps.find("/libc++.so") != std::string::npos;
    if (evidence.cpp_library && !loads_cpp_library && !traits.is_static && traits.runtime.empty())
        traits.operator_new = operator_new_in(exe);
    traits.built_at = newest_own_code(maps);
    return traits;
}

}  // namespace layerbench
