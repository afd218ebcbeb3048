#include "harness/import/input.hpp"

#include <fmt/format.h>

#include <cstring>
#include <iostream>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/system/files.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr std::size_t piece_bytes = std::size_t{64} << 10;
constexpr std::size_t longest_line_mib = 8;

}  // namespace

ImportInput::ImportInput(const fs::path& path) : path_{path == "-" ? "standard input" : path} {
    if (path != "-") {
        file_.open(path, std::ios::binary);
        if (!file_)
            throw UsageError{
                fmt::format("cannot read {}: {}. Check the path.", path.string(), std::strerror(errno))};
    }
    read_more();
    if (buffer_.starts_with("\x1f\x8b"))
        throw UsageError{fmt::format("{} is compressed. Run: zcat {} | layerbench import -", path_.string(),
                                     shell_quote(path.string()))};
    buffer_ = without_byte_order_mark(std::move(buffer_), path_);
}

bool ImportInput::read_more() {
    throw_if_interrupted();
    buffer_.erase(0, std::exchange(at_, 0));
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + piece_bytes);
    std::istream& in = file_.is_open() ? file_ : std::cin;
    in.read(&buffer_[kept], piece_bytes);
    buffer_.resize(kept + static_cast<std::size_t>(in.gcount()));
    if (in.bad())
        throw UsageError{
            fmt::format("cannot read {}: {}. Check the path.", path_.string(), std::strerror(errno))};
    return buffer_.size() > kept;
}

std::optional<std::string_view> ImportInput::next_line() {
    const auto end_from = [this](std::size_t from) {
        const std::string_view text = ahead();
        const std::size_t feed = std::min(text.find('\n', from), text.size());
        return std::min(text.substr(0, feed).find('\r', from), feed);
    };
    std::size_t end = end_from(0);
    // One byte more is needed, to tell CR LF from CR.
    for (; end + 1 >= ahead().size() && read_more(); end = end_from(end)) {
        if (end > longest_line_mib << 20)
            refuse(fmt::format("this line is longer than the limit of {} MiB. Is it the right file?",
                               longest_line_mib),
                   line_ + 1);
    }
    const std::string_view text = ahead();
    if (text.empty()) return std::nullopt;
    at_ += std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
    ++line_;
    return text.substr(0, end);
}

std::optional<std::string_view> ImportInput::next_text_line() {
    while (const auto text = next_line()) {
        if (trimmed(*text).starts_with('#')) continue;
        require_utf8(*text, path_, line_);
        return trimmed(*text);
    }
    return std::nullopt;
}

std::string ImportInput::rest(std::size_t limit_mib) {
    while (read_more()) {
        if (buffer_.size() > limit_mib << 20)
            throw UsageError{fmt::format("{} is larger than the limit of {} MiB for its format. Record less.",
                                         path_.string(), limit_mib)};
    }
    require_utf8(buffer_, path_, line_ + 1);
    return std::exchange(buffer_, {});
}

void ImportInput::refuse(const std::string& why, std::optional<std::size_t> line) const {
    throw UsageError{fmt::format("{}:{}: {}", path_.string(), line.value_or(line_), why)};
}

}  // namespace layerbench
