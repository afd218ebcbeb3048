#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/paths.hpp"

namespace layerbench {

/// Up to `limit` bytes of a file; nothing, with errno set, if it cannot be read.
std::optional<std::string> try_read(const fs::path& path, std::size_t limit = SIZE_MAX);

/// A file that the user named. Refuses one that is unreadable or longer than `limit_mib`.
std::string read_input(const fs::path& path, std::size_t limit_mib);

/// `read_input` for UTF-8 text, less any byte-order mark.
std::string read_text_input(const fs::path& path, std::size_t limit_mib);

/// Refuses a mark that says UTF-16.
std::string without_byte_order_mark(std::string text, const fs::path& path);

/// Refuses, by its line, text in another encoding. `text` starts at line `line` of the file.
void require_utf8(std::string_view text, const fs::path& path, std::size_t line = 1);

void write_file(const fs::path& path, std::string_view bytes);
void append_to_file(const fs::path& path, std::string_view bytes);

/// Replaces the file whole or not at all. A link is followed, and a device or pipe written in place.
void write_atomically(const fs::path& path, std::string_view bytes);

/// Refuses a path that `write_atomically` could not write, before minutes go into measuring.
void require_writable(const fs::path& path);

/// Marks a file that this run depends on. `read_input` marks all that it reads.
void note_input(const fs::path& path);

/// Refuses to let `option` write over a file that has been marked.
void require_no_input(const fs::path& path, const std::string& option);

/// Waits for other layerbench processes to let go of the folder. Held until the descriptor closes.
Descriptor lock_folder(const fs::path& folder);

/// A private folder that is removed with its contents.
class ScratchDir {
public:
    ScratchDir();
    ScratchDir(ScratchDir&&) = delete;
    ~ScratchDir();

    [[nodiscard]] const fs::path& path() const { return path_; }

    /// A folder within it that any user may write, for a container to mount. On the host, this one hides it.
    [[nodiscard]] fs::path open_folder(const fs::path& name) const;

private:
    fs::path path_;
};

/// A file that child processes can open and that never touches a disk, since requests and replies
/// may hold secrets.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view bytes);

    [[nodiscard]] fs::path path() const;

private:
    Descriptor file_;
};

}  // namespace layerbench
