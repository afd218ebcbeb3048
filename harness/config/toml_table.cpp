#include "harness/config/toml_table.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_key_parts = 1000;

struct Document {
    fs::path file;
    std::string text;
    toml::table root;
    std::vector<std::size_t> line_starts{0};

    /// Where the search for the next position goes on from, since one line may hold the whole file.
    mutable std::pair<toml::source_position, std::size_t> last_found;
};

/// Just past the string or the comment that starts here.
std::size_t end_of_quoted(std::string_view text, std::size_t at) {
    const char quote = text[at];
    if (quote == '#') return std::min(text.find('\n', at), text.size());
    const std::string triple(3, quote);
    const std::string_view closing =
        text.substr(at).starts_with(triple) ? std::string_view{triple} : text.substr(at, 1);
    for (at += closing.size(); at < text.size() && !text.substr(at).starts_with(closing); ++at) {
        if (closing.size() == 1 && text[at] == '\n') return at;
        if (quote == '"' && text[at] == '\\') ++at;
    }
    // A long string may end in one or two quotes of its own.
    return std::min(closing.size() == 1 ? at + 1 : text.find_first_not_of(quote, at), text.size());
}

// toml++ bounds the nesting of brackets, but recurses once for each part of a dotted key, in every table on
// the way.
void refuse_deep_keys(std::string_view text, const fs::path& file) {
    std::vector<std::size_t> outer_dots{0};
    std::size_t dots = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (c == '"' || c == '\'' || c == '#') at = end_of_quoted(text, at) - 1;
        if (c == '{' || c == '[') outer_dots.push_back(dots);
        if ((c == '}' || c == ']') && outer_dots.size() > 1) outer_dots.pop_back();
        if (c == '\n' || c == ',') dots = outer_dots.back();
        if (c == '.' && ++dots > max_key_parts) {
            throw UsageError{
                fmt::format("{}:{}: a key is nested more than {} deep. If this is a body, put it in quotes "
                            "or use body_file.",
                            file.string(), std::ranges::count(text.substr(0, at), '\n') + 1, max_key_parts)};
        }
    }
}

std::size_t offset_of(const Document& document, toml::source_position position) {
    const std::string& text = document.text;
    std::size_t at = position.line < 1 || position.line > document.line_starts.size()
                         ? text.size()
                         : document.line_starts[position.line - 1];
    std::size_t column = 1;
    if (const auto& [known, offset] = document.last_found; known.line == position.line && known <= position) {
        at = offset;
        column = known.column;
    }
    for (; column < position.column && at < text.size(); ++column) {
        ++at;  // Columns count characters, so continuation bytes are passed over.
        while (at < text.size() && (text[at] & 0xC0) == 0x80) ++at;
    }
    document.last_found = {position, at};
    return at;
}

}  // namespace

struct TomlTable::Node {
    std::shared_ptr<const Document> document;
    const toml::node* value;
    std::string dotted_key;
    toml::source_position position;
};

TomlTable TomlTable::parse(std::string_view text, const fs::path& file) {
    refuse_deep_keys(text, file);
    auto document = std::make_shared<Document>(Document{file, std::string{text}});
    for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
        document->line_starts.push_back(at + 1);
    try {
        document->root = toml::parse(text);
    } catch (const toml::parse_error& error) {
        throw UsageError{fmt::format(
            "{}:{}: this is not valid TOML, at column {}: {}. The file must be UTF-8, with "
            "text and times in straight quotes, as in duration = \"2s\".",
            file.string(), error.source().begin.line, error.source().begin.column, error.description())};
    }
    return TomlTable{std::make_shared<Node>(Node{document, &document->root})};
}

TomlTable TomlTable::load(const fs::path& file) {
    return parse(read_text_input(file, max_toml_mib), file);
}

std::vector<TomlTable::Entry> TomlTable::entries() const {
    std::vector<Entry> all;
    for (const auto& [key, value] : *node_->value->as_table()) {
        const std::string name{key.str()};
        const std::string dotted = node_->dotted_key.empty() ? name : node_->dotted_key + "." + name;
        all.push_back(
            {name, std::make_shared<Node>(Node{node_->document, &value, dotted, key.source().begin})});
    }
    std::ranges::sort(all,
                      [](const Entry& a, const Entry& b) { return a.node_->position < b.node_->position; });
    return all;
}

void TomlTable::read(const Readers& readers) const {
    for (const Entry& entry : entries()) {
        if (const auto reader = readers.find(entry.key()); reader != readers.end()) {
            entry.with(reader->second);
            continue;
        }
        std::vector<std::string> known;
        for (const auto& [key, reader] : readers) known.push_back(key);
        entry.refuse("is not a known key." + suggest(entry.key(), known));
    }
}

bool TomlTable::Entry::is_table() const {
    return node_->value->is_table();
}

TomlTable TomlTable::Entry::table() const {
    if (!is_table()) refuse(fmt::format("must be a table: [{}], or {{ name = value }}", node_->dotted_key));
    return TomlTable{node_};
}

std::vector<TomlTable> TomlTable::Entry::tables() const {
    if (!node_->value->is_array_of_tables()) refuse(fmt::format("must be written [[{}]]", node_->dotted_key));
    std::vector<TomlTable> all;
    for (const toml::node& item : *node_->value->as_array()) {
        all.push_back(TomlTable{std::make_shared<Node>(Node{node_->document, &item, node_->dotted_key})});
    }
    return all;
}

std::string TomlTable::Entry::text() const {
    const toml::node& value = *node_->value;
    if (value.is_string()) return value.as_string()->get();
    if (value.is_integer()) return std::to_string(value.as_integer()->get());
    if (value.is_table() || value.is_array()) refuse("must be a single value, not a table or a list");
    const auto [begin, end] = span();  // As typed, so that 1.10 in a header stays 1.10.
    return replace_all(trimmed(std::string_view{node_->document->text}.substr(begin, end - begin)), "_", "");
}

bool TomlTable::Entry::is_list() const {
    return node_->value->is_array();
}

std::vector<TomlTable::Entry> TomlTable::Entry::items() const {
    if (!is_list()) return {*this};
    std::vector<Entry> all;
    for (const toml::node& item : *node_->value->as_array())
        all.push_back({key_, std::make_shared<Node>(
                                 Node{node_->document, &item, node_->dotted_key, item.source().begin})});
    return all;
}

std::vector<std::string> TomlTable::Entry::texts() const {
    std::vector<std::string> all;
    for (const Entry& item : items()) all.push_back(item.text());
    return all;
}

fs::path TomlTable::Entry::existing_path() const {
    fs::path named = path();
    if (std::error_code ignored; !fs::exists(named, ignored))
        refuse("names " + named.string() + ", which does not exist. Paths are relative to the profile.");
    return named;
}

fs::path TomlTable::Entry::path() const {
    return (node_->document->file.parent_path() / text()).lexically_normal();
}

std::pair<std::size_t, std::size_t> TomlTable::Entry::span() const {
    const toml::source_region& region = node_->value->source();
    return {offset_of(*node_->document, region.begin), offset_of(*node_->document, region.end)};
}

void TomlTable::Entry::with(const std::function<void(const Entry&)>& use) const {
    try {
        use(*this);
    } catch (const BadValue& bad) {
        refuse(bad.what());
    }
}

void TomlTable::Entry::refuse(const std::string& complaint) const {
    throw UsageError{fmt::format("{}:{}: {} {}", node_->document->file.string(), node_->position.line,
                                 node_->dotted_key, complaint)};
}

std::function<void(const TomlTable::Entry&)> format_reader(unsigned newest) {
    return [newest](const TomlTable::Entry& entry) {
        if (parse_count(entry.text(), 1, 1000) > newest)
            throw BadValue{"is newer than this layerbench. Upgrade layerbench."};
    };
}

}  // namespace layerbench
