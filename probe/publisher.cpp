#include "publisher.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>

#include "quiet_thread.hpp"
#include "resources.hpp"

namespace layerbench::probe {
namespace {

void send_document(int client, std::string_view text) {
    const timeval patience{2, 0};
    ::setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    while (!text.empty()) {
        const ssize_t sent = ::send(client, text.data(), text.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent <= 0) return;
        text.remove_prefix(static_cast<std::size_t>(sent));
    }
}

}  // namespace

sockaddr_un socket_in(int folder, const std::string& name) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    ("/proc/self/fd/" + std::to_string(folder) + "/" + name)
        .copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
}

Publisher::Publisher(std::string_view kind, std::function<std::string()> document)
    : document_{std::move(document)} {
    const char* folder = ::secure_getenv(folder_variable);
    if (folder == nullptr) return;
    folder_ =
        ::open((std::string{folder} + "/" + published_folder).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder_ < 0) return;

    name_ = std::string{kind} + "-" + process_name() + "-" + std::to_string(folder_);
    const sockaddr_un address = socket_in(folder_, name_);
    listener_ = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (::bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::listen(listener_, 8) != 0) {
        return;
    }
    owner_ = ::getpid();
    thread_ = new std::thread{quiet_thread([this] { serve(); })};
}

Publisher::~Publisher() {
    if (owner_ == ::getpid()) {
        ::unlinkat(folder_, name_.c_str(), 0);
        ::shutdown(listener_, SHUT_RDWR);
        thread_->join();
        delete thread_;
    }
    if (listener_ >= 0) ::close(listener_);
    if (folder_ >= 0) ::close(folder_);
}

void Publisher::serve() const {
    for (;;) {
        const int client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
        if (client < 0) {
            if (errno == EINVAL || errno == EBADF || errno == ENOTSOCK) return;
            std::this_thread::sleep_for(std::chrono::milliseconds{20});  // Out of descriptors, for now.
            continue;
        }
        try {
            send_document(client, document_());
        } catch (const std::exception&) {
            // The reader gets an empty document and reports that. The host program goes on.
        }
        ::close(client);
    }
}

}  // namespace layerbench::probe
