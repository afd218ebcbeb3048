#pragma once

#include <string>
#include <utility>
#include <vector>

#include "loadgen/websocket_frames.hpp"

namespace layerbench::testing {

/// Each whole message and control frame, led by its opcode, when the bytes come in pieces of this size. The
/// reason for a refusal comes last.
inline std::vector<std::string> read_frames(std::string_view bytes, std::size_t piece_size) {
    using Kind = loadgen::FrameParser::Piece::Kind;
    loadgen::FrameParser parser;
    std::vector<std::string> all;
    std::string message;
    for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
        for (std::string_view input = bytes.substr(at, piece_size); !input.empty();) {
            const auto piece = parser.feed(input);
            const std::string opcode = std::to_string(static_cast<int>(piece.opcode)) + ":";
            if (piece.kind == Kind::malformed) return all.emplace_back(piece.bytes), all;
            if (piece.kind == Kind::control) all.push_back(opcode + std::string{piece.bytes});
            if (piece.kind == Kind::data) message += piece.bytes;
            if (piece.ends_message) all.push_back(opcode + std::exchange(message, {}));
        }
    }
    return all;
}

}  // namespace layerbench::testing
