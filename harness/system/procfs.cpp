#include "harness/system/procfs.hpp"

#include <dirent.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

namespace layerbench {
namespace {

struct Close {
    void operator()(FILE* file) const { std::fclose(file); }
    void operator()(DIR* folder) const { ::closedir(folder); }
};

using File = std::unique_ptr<FILE, Close>;

std::string tasks_of(pid_t process) {
    return "/proc/" + std::to_string(process) + "/task";
}

File open_task_file(pid_t process, pid_t thread, const char* name) {
    return File{std::fopen((tasks_of(process) + "/" + std::to_string(thread) + "/" + name).c_str(), "re")};
}

std::vector<pid_t> numbered_entries(const std::string& path) {
    std::vector<pid_t> numbers;
    if (const std::unique_ptr<DIR, Close> folder{::opendir(path.c_str())}) {
        while (const dirent* entry = ::readdir(folder.get())) {
            if (const pid_t number = std::atoi(entry->d_name); number > 0) numbers.push_back(number);
        }
    }
    return numbers;
}

void add_children(pid_t process, std::vector<pid_t>& found) {
    static const bool kernel_lists_children = open_task_file(::getpid(), ::getpid(), "children") != nullptr;
    if (!kernel_lists_children) {
        for (const pid_t candidate : all_processes()) {
            const auto stat = read_task(candidate, candidate);
            if (stat && stat->parent == process) found.push_back(candidate);
        }
        return;
    }
    for (const pid_t thread : threads_of(process)) {
        const File children = open_task_file(process, thread, "children");
        for (pid_t child = 0; children && std::fscanf(children.get(), "%d", &child) == 1;)
            found.push_back(child);
    }
}

}  // namespace

std::optional<TaskStat> read_task(pid_t process, pid_t thread) {
    const File file = open_task_file(process, thread, "stat");
    std::string line(1024, '\0');
    if (!file || std::fread(line.data(), 1, line.size() - 1, file.get()) == 0) return std::nullopt;
    TaskStat stat;
    long user = 0;
    long system = 0;
    long children_user = 0;
    long children_system = 0;
    unsigned long ignored = 0;
    // Fields 3, 4, 14 to 17, 33 and 39 of proc(5). The name before them may hold anything.
    if (std::sscanf(&line[line.rfind(')') + 1],
                    " %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld %ld %ld"
                    " %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu"
                    " %*s %*s %*s %*s %*s %d",
                    &stat.state, &stat.parent, &user, &system, &children_user, &children_system, &ignored,
                    &stat.last_cpu) != 8) {
        return std::nullopt;
    }
    static const Duration tick = Duration{1s} / ::sysconf(_SC_CLK_TCK);
    stat.cpu = (user + system) * tick;
    stat.reaped_children_cpu = (children_user + children_system) * tick;
    stat.ignores_sigchld = (ignored >> (SIGCHLD - 1) & 1) != 0;
    return stat;
}

std::optional<double> number_in_field(const std::string& text, const std::string& name) {
    const std::size_t at = text.find("\n" + name + ":");
    if (at == std::string::npos) return std::nullopt;
    return std::strtod(&text[at + name.size() + 2], nullptr);
}

std::vector<pid_t> all_processes() {
    return numbered_entries("/proc");
}

std::vector<pid_t> threads_of(pid_t process) {
    return numbered_entries(tasks_of(process));
}

std::vector<int> descriptors_of(pid_t process) {
    return numbered_entries("/proc/" + std::to_string(process) + "/fd");
}

std::vector<pid_t> descendants_of(pid_t process) {
    std::vector<pid_t> found;
    add_children(process, found);
    for (std::size_t next = 0; next < found.size();) add_children(found[next++], found);
    return found;
}

}  // namespace layerbench
