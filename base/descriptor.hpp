#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace layerbench {

[[noreturn]] inline void throw_errno(const std::string& doing) {
    throw std::system_error{errno, std::generic_category(), doing};
}

/// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int descriptor) : descriptor_{descriptor} {}

    /// Takes the result of a call that makes a descriptor, and throws if that call failed.
    Descriptor(int descriptor, const std::string& doing) : descriptor_{descriptor} {
        if (descriptor < 0) throw_errno(doing);
    }

    Descriptor(Descriptor&& other) noexcept : descriptor_{std::exchange(other.descriptor_, -1)} {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~Descriptor() {
        if (descriptor_ >= 0) ::close(descriptor_);
    }

    [[nodiscard]] int get() const { return descriptor_; }
    explicit operator bool() const { return descriptor_ >= 0; }

private:
    int descriptor_ = -1;
};

}  // namespace layerbench
