#include "trace.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdint>
#include <random>

#include "header_text.hpp"
#include "random.hpp"

namespace layerbench::probe {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr std::size_t max_members = 64;
constexpr std::size_t max_baggage_bytes = 8192;
constexpr std::ptrdiff_t max_state_members = 32;
constexpr std::size_t max_state_member_bytes = 513;  // A key and a value of 256 each.

std::string hex(std::uint64_t value, std::size_t digits) {
    std::string text(digits, '0');
    for (; digits > 0; value >>= 4U) text[--digits] = hex_digits[value & 15U];
    return text;
}

std::string random_id() {
    thread_local std::uint64_t seed = 0;
    thread_local std::uint64_t drawn = 0;
    // Forked workers must not repeat each other's ids.
    [[maybe_unused]] static const int reseeds = ::pthread_atfork(nullptr, nullptr, [] { drawn = 0; });
    if (drawn == 0) {
        std::random_device device;
        seed = std::uint64_t{device()} << 32U | device();
    }
    return hex(std::max<std::uint64_t>(random_at(seed, drawn++), 1), 16);
}

bool is_hex(std::string_view text) {
    return text.find_first_not_of(hex_digits) == std::string_view::npos;
}
bool is_id(std::string_view text) {
    return is_hex(text) && text.find_first_not_of('0') != std::string_view::npos;
}

bool is_baggage_octet(char c) {
    return c > ' ' && c < 0x7F && c != '"' && c != ',' && c != ';' && c != '\\';
}

bool is_member(std::string_view member) {
    for (bool first = true; first || !member.empty(); first = false) {
        std::string_view pair = take_until(member, ';');
        if (first && pair.find('=') == std::string_view::npos) return false;
        if (!is_token(take_until(pair, '='))) return false;
        pair = without_blanks(pair);
        if (!std::all_of(pair.begin(), pair.end(), is_baggage_octet)) return false;
    }
    return true;
}

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    for (std::size_t i = 0; i < text.size(); ++i) {
        unsigned char byte = 0;
        const char* digits = text.data() + i + 1;
        const bool escape = text[i] == '%' && i + 2 < text.size() &&
                            std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
        decoded += escape ? static_cast<char>(byte) : text[i];
        if (escape) i += 2;
    }
    return decoded;
}

}  // namespace

bool Baggage::add(std::string member) {
    std::size_t bytes = member.size();
    for (const std::string& other : members_) bytes += other.size() + 1;
    if (members_.size() == max_members || bytes > max_baggage_bytes || !is_member(member)) {
        ++dropped_;
        return false;
    }
    members_.push_back(std::move(member));
    return true;
}

void Baggage::receive(std::string_view header) {
    while (!header.empty()) {
        if (const std::string_view member = take_until(header, ','); !member.empty())
            add(std::string{member});
    }
}

bool Baggage::set(std::string_view key, std::string_view value) {
    if (!is_token(key)) {
        ++dropped_;
        return false;
    }
    std::string member = std::string{key} + "=";
    for (const char c : value) {
        member +=
            is_baggage_octet(c) && c != '%' ? std::string(1, c) : "%" + hex(static_cast<unsigned char>(c), 2);
    }
    std::erase_if(members_, [key](std::string_view old) { return take_until(old, '=') == key; });
    return add(std::move(member));
}

std::optional<std::string> Baggage::get(std::string_view key) const {
    for (std::string_view member : members_) {
        if (take_until(member, '=') == key) return percent_decoded(take_until(member, ';'));
    }
    return std::nullopt;
}

std::string Baggage::header() const {
    std::string text;
    for (const std::string& member : members_) text += (text.empty() ? "" : ",") + member;
    return text;
}

Trace::Trace() : trace_id_{random_id() + random_id()}, span_id_{random_id()} {}

bool Trace::receive(std::string_view traceparent) {
    const std::string_view text = without_blanks(traceparent);
    if (text.size() < 55 || text[2] != '-' || text[35] != '-' || text[52] != '-') return false;
    const std::string_view version = text.substr(0, 2);
    if (!is_hex(version) || version == "ff") return false;
    if (text.size() > 55 && (version == "00" || text[55] != '-')) return false;
    if (!is_id(text.substr(3, 32)) || !is_id(text.substr(36, 16)) || !is_hex(text.substr(53, 2)))
        return false;

    trace_id_ = text.substr(3, 32);
    flags_ =
        static_cast<unsigned>(hex_digits.find(text[54])) & 3U;  // Only "sampled" and "random" are defined.
    continued_ = true;
    return true;
}

void Trace::receive_state(std::string_view tracestate) {
    while (continued_ && !tracestate.empty()) {
        const std::string_view member = take_until(tracestate, ',');
        const bool is_text =
            std::all_of(member.begin(), member.end(), [](char c) { return c >= ' ' && c < 0x7F; });
        if (!is_text || member.find('=') == std::string_view::npos || member.size() > max_state_member_bytes)
            continue;
        if (std::count(state_.begin(), state_.end(), ',') + 1 >= max_state_members) return;
        state_.append(state_.empty() ? "" : ",").append(member);
    }
}

std::string Trace::traceparent() const {
    return "00-" + trace_id_ + "-" + span_id_ + "-" + hex(flags_, 2);
}

}  // namespace layerbench::probe
