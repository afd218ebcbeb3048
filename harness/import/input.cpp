#include "harness/import/input.hpp"

#include <archive.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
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

ImportInput::ImportInput(const fs::path& path)
    : path_{path == "-" ? "standard input" : path},
      file_{path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)},
      packed_(piece_bytes, '\0'),
      read_error_{file_ ? 0 : errno},
      unpacker_{::archive_read_new(), ::archive_read_free} {
    if (!file_) refuse_unreadable();
    for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_zstd,
                               archive_read_support_filter_xz, archive_read_support_filter_bzip2,
                               archive_read_support_format_raw, archive_read_support_format_empty})
        support(unpacker_.get());
    // libarchive's own reader would go on waiting after Ctrl-C.
    const auto read_packed = [](archive*, void* input, const void** bytes) -> la_ssize_t {
        auto& self = *static_cast<ImportInput*>(input);
        *bytes = self.packed_.data();
        const ssize_t count = ::read(self.file_.get(), self.packed_.data(), self.packed_.size());
        if (count < 0) self.read_error_ = errno;
        return count;
    };
    if (::archive_read_open(unpacker_.get(), this, nullptr, read_packed, nullptr) != ARCHIVE_OK)
        refuse_unreadable();
    archive_entry* entry = nullptr;
    const int found = ::archive_read_next_header(unpacker_.get(), &entry);
    if (found < ARCHIVE_OK) refuse_unreadable();
    if (found == ARCHIVE_EOF) unpacker_.reset();
    read_more();
    buffer_ = without_byte_order_mark(std::move(buffer_), path_);
}

void ImportInput::refuse_unreadable() const {
    throw_if_interrupted();
    if (read_error_ != 0)
        throw UsageError{
            fmt::format("cannot read {}: {}. Check the path.", path_.string(), std::strerror(read_error_))};
    throw UsageError{path_.string() + " is compressed, and is damaged or cut short. Copy it again."};
}

bool ImportInput::read_more() {
    throw_if_interrupted();
    buffer_.erase(0, std::exchange(at_, 0));
    if (!unpacker_) return false;
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + piece_bytes);
    const la_ssize_t count = ::archive_read_data(unpacker_.get(), &buffer_[kept], piece_bytes);
    if (count < 0 || read_error_ != 0) refuse_unreadable();
    buffer_.resize(kept + static_cast<std::size_t>(count));
    return count > 0;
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
