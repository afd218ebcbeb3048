#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <functional>
#include <string>
#include <string_view>
#include <thread>

namespace layerbench::probe {

/// The variable that names the folder through which layerbench reads a process that it started.
inline constexpr const char* folder_variable = "LAYERBENCH_PROBE_DIR";
/// Nothing is published unless that folder holds one of this name.
inline constexpr const char* published_folder = "published";

/// An address for the socket `name` in an open folder, short however long the folder's path is.
sockaddr_un socket_in(int folder, const std::string& name);

/// Listens on a Unix socket named `KIND-...` in the published folder, and writes a fresh document to
/// whoever connects. Without that folder it does nothing, and starts no thread.
class Publisher {
public:
    Publisher(std::string_view kind, std::function<std::string()> document);
    Publisher(const Publisher&) = delete;
    Publisher& operator=(const Publisher&) = delete;
    ~Publisher();

private:
    void serve() const;

    std::function<std::string()> document_;
    std::string name_;
    pid_t owner_ = 0;
    int folder_ = -1;
    int listener_ = -1;
    std::thread* thread_ = nullptr;  ///< Owned by the process that made it; a forked child must leave it be.
};

}  // namespace layerbench::probe
