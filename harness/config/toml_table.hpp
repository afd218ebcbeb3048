#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/system/files.hpp"

namespace layerbench {

inline constexpr std::size_t max_toml_mib = 16;

/// A TOML table whose errors name file, line and key. Values come as text whatever their TOML
/// type, so `64` and `"64"` mean the same, and share their parser with the command line.
class TomlTable {
public:
    /// One key's value.
    class Entry;
    using Readers = std::map<std::string, std::function<void(const Entry&)>>;

    static TomlTable parse(std::string_view text, const fs::path& file);
    static TomlTable load(const fs::path& file);

    /// In the file's order.
    [[nodiscard]] std::vector<Entry> entries() const;

    /// Gives each entry to the reader of its key, and refuses keys that have none. A reader may
    /// throw BadValue or UsageError.
    void read(const Readers& readers) const;

private:
    struct Node;

    explicit TomlTable(std::shared_ptr<const Node> node) : node_{std::move(node)} {}

    std::shared_ptr<const Node> node_;
};

class TomlTable::Entry {
public:
    [[nodiscard]] const std::string& key() const { return key_; }
    [[nodiscard]] bool is_table() const;
    [[nodiscard]] bool is_list() const;
    [[nodiscard]] TomlTable table() const;
    [[nodiscard]] std::vector<TomlTable> tables() const;  ///< Of `[[key]]`.
    /// The values of a list, each with its own line. A single value is a list of one.
    [[nodiscard]] std::vector<Entry> items() const;
    [[nodiscard]] std::string text() const;
    /// Those of `items`.
    [[nodiscard]] std::vector<std::string> texts() const;

    /// The text as a path, which is relative to the file's folder.
    [[nodiscard]] fs::path path() const;
    [[nodiscard]] fs::path existing_path() const;

    /// Where the value stands in the file's text: from its first byte to just past its last.
    [[nodiscard]] std::pair<std::size_t, std::size_t> span() const;

    /// Calls `use`, and adds file, line and key to the BadValue that it may throw.
    void with(const std::function<void(const Entry&)>& use) const;

    /// `complaint` reads on from the key's name.
    [[noreturn]] void refuse(const std::string& complaint) const;

private:
    friend TomlTable;

    Entry(std::string key, std::shared_ptr<const Node> node) : key_{std::move(key)}, node_{std::move(node)} {}

    std::string key_;
    std::shared_ptr<const Node> node_;
};

/// Reads a file's `format` key, and refuses one from a later release.
std::function<void(const TomlTable::Entry&)> format_reader(unsigned newest);

}  // namespace layerbench
