#include "loadgen/websocket_frames.hpp"

#include <cstring>

namespace layerbench::loadgen {
namespace {

constexpr std::uint8_t final_bit = 0x80;
constexpr std::uint8_t reserved_bits = 0x70;
constexpr std::uint8_t deflate_bit = 0x40;
constexpr std::uint8_t opcode_bits = 0x0F;
constexpr std::uint8_t mask_bit = 0x80;
constexpr std::uint8_t length_bits = 0x7F;
constexpr std::uint8_t length_in_two = 126;
constexpr std::uint8_t length_in_eight = 127;

}  // namespace

void append_frame(std::string& out, Opcode opcode, std::string_view payload, std::uint32_t mask) {
    const std::size_t size = payload.size();
    const int length_bytes = size < length_in_two ? 0 : size <= UINT16_MAX ? 2 : 8;
    out += static_cast<char>(final_bit | static_cast<std::uint8_t>(opcode));
    out += static_cast<char>(mask_bit | (length_bytes == 0   ? size
                                         : length_bytes == 2 ? length_in_two
                                                             : length_in_eight));
    for (int byte = length_bytes - 1; byte >= 0; --byte) out += static_cast<char>(size >> (8 * byte));
    std::array<char, 4> key{};
    std::memcpy(key.data(), &mask, key.size());
    out.append(key.data(), key.size()).append(payload);
    char* masked = out.data() + out.size() - size;
    std::size_t at = 0;
    for (std::uint32_t word = 0; at + sizeof word <= size; at += sizeof word) {
        std::memcpy(&word, masked + at, sizeof word);
        word ^= mask;
        std::memcpy(masked + at, &word, sizeof word);
    }
    for (; at < size; ++at) masked[at] = static_cast<char>(masked[at] ^ key[at % key.size()]);
}

std::size_t FrameParser::header_size() const {
    const int length = header_filled_ < 2 ? 0 : header_[1] & length_bits;
    return length == length_in_eight ? 10 : length == length_in_two ? 4 : 2;
}

/// Returns what is wrong with the header, if anything.
std::string_view FrameParser::begin_frame() {
    remaining_ = header_filled_ == 2 ? header_[1] & length_bits : 0;
    for (std::size_t at = 2; at < header_filled_; ++at) remaining_ = remaining_ << 8 | header_[at];
    if ((header_[0] & reserved_bits & ~(allows_deflate_ ? deflate_bit : 0)) != 0)
        return "a frame uses an extension that was not offered";
    if ((header_[1] & mask_bit) != 0) return "a frame is masked";
    switch (const auto opcode = static_cast<Opcode>(header_[0] & opcode_bits)) {
        case Opcode::continuation: return is_in_message() ? "" : "a fragment belongs to no message";
        case Opcode::text:
        case Opcode::binary:
            if (is_in_message()) return "a message starts inside another";
            message_ = opcode;
            return {};
        case Opcode::close:
        case Opcode::ping:
        case Opcode::pong:
            control_.clear();
            return (header_[0] & final_bit) != 0 && remaining_ < length_in_two
                       ? ""
                       : "a control frame is long or in fragments";
    }
    return "a frame is of no known kind";
}

FrameParser::Piece FrameParser::feed(std::string_view& input) {
    if (!in_payload_) {
        for (; header_filled_ < header_size(); input.remove_prefix(1)) {
            if (input.empty()) return {};
            header_[header_filled_++] = static_cast<std::uint8_t>(input.front());
        }
        if (const std::string_view flaw = begin_frame(); !flaw.empty())
            return {.kind = Piece::Kind::malformed, .bytes = flaw};
        header_filled_ = 0;
    }
    const std::string_view part = input.substr(0, remaining_);
    input.remove_prefix(part.size());
    remaining_ -= part.size();
    in_payload_ = remaining_ > 0;
    if (const auto opcode = static_cast<Opcode>(header_[0] & opcode_bits); opcode >= Opcode::close) {
        control_ += part;
        return in_payload_ ? Piece{} : Piece{Piece::Kind::control, opcode, control_};
    }
    const Piece piece{Piece::Kind::data, message_, part, !in_payload_ && (header_[0] & final_bit) != 0};
    if (piece.ends_message) message_ = Opcode::continuation;
    return piece;
}

}  // namespace layerbench::loadgen
