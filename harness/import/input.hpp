#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/paths.hpp"

struct archive;

namespace layerbench {

/// A file to import, or standard input for "-". It may be compressed. It is read a piece at a time, so
/// its size does not matter.
class ImportInput {
public:
    explicit ImportInput(const fs::path& path);
    ImportInput(ImportInput&&) = delete;

    [[nodiscard]] const fs::path& path() const { return path_; }
    /// What is read and not yet taken. At first, that is the file's start.
    [[nodiscard]] std::string_view ahead() const { return std::string_view{buffer_}.substr(at_); }

    /// Without its line end. It is valid until the next call.
    std::optional<std::string_view> next_line();
    /// The same, but trimmed, refused unless it is UTF-8, and past any comments.
    std::optional<std::string_view> next_text_line();
    [[nodiscard]] std::size_t line() const { return line_; }

    /// All that is left, which must be UTF-8.
    std::string rest(std::size_t limit_mib);

    /// `line` is by default the last that was read.
    [[noreturn]] void refuse(const std::string& why, std::optional<std::size_t> line = std::nullopt) const;

private:
    bool read_more();
    [[noreturn]] void refuse_unreadable() const;

    fs::path path_;
    Descriptor file_;
    std::string packed_;
    int read_error_ = 0;
    std::unique_ptr<archive, int (*)(archive*)> unpacker_;
    std::string buffer_;
    std::size_t at_ = 0;
    std::size_t line_ = 0;
};

}  // namespace layerbench
