#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// WebSocket's frames (RFC 6455), from the client's side.
namespace layerbench::loadgen {

enum class Opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

/// Appends one whole, masked frame.
void append_frame(std::string& out, Opcode opcode, std::string_view payload, std::uint32_t mask);

/// Reads a server's frames from bytes that arrive in pieces of any size.
class FrameParser {
public:
    struct Piece {
        enum class Kind {
            need_more,
            data,     ///< Some of a message, whatever its fragments.
            control,  ///< A whole ping, pong or close.
            malformed,
        };

        Kind kind = Kind::need_more;
        Opcode opcode = Opcode::continuation;  ///< For data, that of its message.
        std::string_view bytes;                ///< Valid until the next call. For `malformed`, the reason.
        bool ends_message = false;
    };

    /// With `allows_deflate`, a message may be marked as compressed. Its bytes are given as they came.
    explicit FrameParser(bool allows_deflate = false) : allows_deflate_{allows_deflate} {}

    /// Consumes from the front of `input`, up to the end of one frame.
    Piece feed(std::string_view& input);

    [[nodiscard]] bool is_in_message() const { return message_ != Opcode::continuation; }

private:
    [[nodiscard]] std::size_t header_size() const;
    std::string_view begin_frame();

    bool allows_deflate_;
    std::array<std::uint8_t, 10> header_{};
    std::size_t header_filled_ = 0;
    bool in_payload_ = false;
    std::uint64_t remaining_ = 0;
    Opcode message_ = Opcode::continuation;
    std::string control_;
};

}  // namespace layerbench::loadgen
