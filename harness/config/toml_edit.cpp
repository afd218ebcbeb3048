#include "harness/config/toml_edit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {
namespace {

using Keys = std::span<const std::string>;

std::string dotted(Keys keys) {
    std::vector<std::string> quoted(keys.size());
    std::ranges::transform(keys, quoted.begin(), toml_key);
    return fmt::to_string(fmt::join(quoted, "."));
}

/// The entries along `keys`, as far as they exist.
std::vector<TomlTable::Entry> walk(const TomlTable& root, Keys keys) {
    std::vector<TomlTable::Entry> found;
    for (const std::string& key : keys) {
        if (!found.empty() && !found.back().is_table()) break;
        const auto entries = (found.empty() ? root : found.back().table()).entries();
        const auto entry = std::ranges::find(entries, key, &TomlTable::Entry::key);
        if (entry == entries.end()) break;
        found.push_back(*entry);
    }
    return found;
}

bool defines(const std::string& text, const fs::path& file, Keys keys) {
    try {
        return walk(TomlTable::parse(text, file), keys).size() == keys.size();
    } catch (const UsageError&) {
        return false;
    }
}

/// The places where a new key might go: after each of the table's values, last first, or after its header.
std::vector<std::size_t> places_in(const std::string& text, const TomlTable::Entry& table) {
    std::vector<std::size_t> ends{table.span().first};
    for (const auto& entry : table.table().entries()) {
        if (!entry.is_table()) ends.insert(ends.begin(), entry.span().second);
    }
    for (std::size_t& end : ends) end = std::min(text.find('\n', end), text.size() - 1) + 1;
    return ends;
}

}  // namespace

// A table may be a [header], dotted keys or { inline }, and each takes a new key in its own way. So
// each way is tried, and the parser says which is right.
std::string with_value(const std::string& original, const fs::path& file,
                       const std::vector<std::string>& path, const std::string& key,
                       const std::string& value) {
    const std::string newline = original.find("\r\n") == std::string::npos ? "\n" : "\r\n";
    const std::string text = original.ends_with('\n') ? original : original + newline;
    const auto splice = [&](std::size_t from, std::size_t to, const std::string& insert) {
        return text.substr(0, from) + replace_all(insert, "\n", newline) + text.substr(to);
    };
    std::vector<std::string> all = path;
    all.push_back(key);
    const Keys keys{all};
    const auto found = walk(TomlTable::parse(text, file), keys);
    if (found.size() == keys.size())
        return splice(found.back().span().first, found.back().span().second, value);

    std::vector<std::string> candidates{splice(
        text.size(), text.size(), fmt::format("\n[{}]\n{} = {}\n", dotted(path), toml_key(key), value))};
    if (!found.empty()) {
        const std::size_t start = found.back().span().first;
        for (const char* separator : {",", ""}) {
            candidates.push_back(
                splice(start + 1, start + 1,
                       fmt::format(" {} = {}{}", dotted(keys.subspan(found.size())), value, separator)));
        }
        for (const std::size_t place : places_in(text, found.back())) {
            for (std::size_t implied = found.size() + 1; implied-- > 0;) {
                candidates.push_back(
                    splice(place, place, fmt::format("{} = {}\n", dotted(keys.subspan(implied)), value)));
            }
        }
    }
    for (const std::string& candidate : candidates) {
        if (defines(candidate, file, keys)) return candidate;
    }
    throw UsageError{
        fmt::format("cannot add {} to {} as it is laid out, so it is unchanged. Write the table as [{}].",
                    dotted(keys), file.string(), dotted(path))};
}

std::string with_key_renamed(std::string text, const fs::path& file, std::vector<std::string> path,
                             const std::string& from, const std::string& to) {
    path.push_back(from);
    const auto found = walk(TomlTable::parse(text, file), path);
    return found.size() == path.size()
               ? text.replace(text.rfind(from, found.back().span().first), from.size(), to)
               : text;
}

}  // namespace layerbench
