// A command such as `LD_PRELOAD=libjemalloc.so.2 ./server` replaces the variable that loaded the
// shim. The shim is in that shell too, and puts itself back in front when the shell starts a program.
// Shells call these after vfork, so they use only the stack.

#include <alloca.h>
#include <unistd.h>

#include <cstring>

#include "probe/shim/accounts.hpp"
#include "probe/shim/ledger.hpp"

namespace layerbench::shim {
namespace {

using Exec = int(const char*, char* const*, char* const*);

constexpr const char* preload_variable = "LD_PRELOAD";

constinit Exec* next_execve = nullptr;
constinit Exec* next_execvpe = nullptr;
constinit const char* own_path = "";

__attribute__((constructor)) void find_exec() {
    next_execve = next_definition<Exec>("execve");
    next_execvpe = next_definition<Exec>("execvpe");
    if (Dl_info self{}; ::dladdr(&own_path, &self) != 0) own_path = self.dli_fname;
}

/// The value, if `setting` is of this variable.
const char* value_of(const char* setting, const char* name) {
    const std::size_t length = std::strlen(name);
    return std::strncmp(setting, name, length) == 0 && setting[length] == '=' ? setting + length + 1
                                                                              : nullptr;
}

int exec_with_shim(Exec* const& next, const char* program, char* const* arguments, char* const* environment) {
    if (next == nullptr) find_exec();
    if (*probe_folder() == '\0' || environment == nullptr) return next(program, arguments, environment);
    std::size_t count = 0;
    while (environment[count] != nullptr) ++count;
    auto** settings = static_cast<char**>(alloca((count + 3) * sizeof(char*)));
    char** end = settings;
    const char* theirs = "";
    for (std::size_t i = 0; i < count; ++i) {
        if (const char* value = value_of(environment[i], preload_variable)) {
            theirs = value;
        } else if (value_of(environment[i], folder_variable) == nullptr) {
            *end++ = environment[i];
        }
    }
    auto* text = static_cast<char*>(
        alloca(std::strlen(own_path) + std::strlen(theirs) + std::strlen(probe_folder()) + 64));
    *end++ = text;
    text = ::stpcpy(::stpcpy(text, preload_variable), "=");
    if (std::strncmp(theirs, own_path, std::strlen(own_path)) != 0)
        text = ::stpcpy(::stpcpy(text, own_path), ":");
    text = ::stpcpy(text, theirs) + 1;
    *end++ = text;
    ::stpcpy(::stpcpy(::stpcpy(text, folder_variable), "="), probe_folder());
    *end = nullptr;
    return next(program, arguments, settings);
}

}  // namespace

LAYERBENCH_EXPORT int execve(const char* program, char* const* arguments, char* const* environment) noexcept {
    return exec_with_shim(next_execve, program, arguments, environment);
}

LAYERBENCH_EXPORT int execv(const char* program, char* const* arguments) noexcept {
    return exec_with_shim(next_execve, program, arguments, environ);
}

LAYERBENCH_EXPORT int execvp(const char* program, char* const* arguments) noexcept {
    return exec_with_shim(next_execvpe, program, arguments, environ);
}

}  // namespace layerbench::shim
