// Preloaded into any server, it adds one allocation or one syscall to each reply: PLANT=allocation or
// PLANT=syscall. With PLANT_EVERY_SEND set, anything that is sent counts as a reply.

#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace {

__attribute__((noinline)) void planted_cost(const void* bytes, std::size_t size) {
    static const char* const kind = std::getenv("PLANT");
    static const bool every_send = std::getenv("PLANT_EVERY_SEND") != nullptr;
    if (kind == nullptr || (!every_send && (size < 5 || std::memcmp(bytes, "HTTP/", 5) != 0))) return;
    if (std::strcmp(kind, "syscall") == 0) ::getppid();
    if (std::strcmp(kind, "allocation") != 0) return;
    void* volatile block = std::malloc(24);
    std::free(block);
}

}  // namespace

extern "C" ssize_t send(int socket, const void* bytes, std::size_t size, int flags) {
    static const auto next = reinterpret_cast<decltype(&send)>(::dlsym(RTLD_NEXT, "send"));
    planted_cost(bytes, size);
    return next(socket, bytes, size, flags);
}

extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
    static const auto next = reinterpret_cast<decltype(&sendmsg)>(::dlsym(RTLD_NEXT, "sendmsg"));
    if (message->msg_iovlen > 0) planted_cost(message->msg_iov->iov_base, message->msg_iov->iov_len);
    return next(socket, message, flags);
}
