// curl commands, as a browser copies them or a README gives them.

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "harness/import/readers.hpp"
#include "harness/import/shell_words.hpp"
#include "loadgen/encoding.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_script_mib = 16;

/// The short options that matter here, or that take a value.
const std::map<char, std::string>& long_names() {
    static const std::map<char, std::string> names{
        {'A', "user-agent"},  {'b', "cookie"},   {'c', "cookie-jar"}, {'C', "continue-at"}, {'d', "data"},
        {'D', "dump-header"}, {'e', "referer"},  {'E', "cert"},       {'F', "form"},        {'G', "get"},
        {'H', "header"},      {'I', "head"},     {'m', "max-time"},   {'o', "output"},      {'r', "range"},
        {'T', "upload-file"}, {'u', "user"},     {'U', "proxy-user"}, {'w', "write-out"},   {'x', "proxy"},
        {'X', "request"},     {'z', "time-cond"}};
    return names;
}

/// Those whose value says nothing of the request.
bool has_idle_value(const std::string& name) {
    static const std::set<std::string> names{
        "cacert",      "capath",      "cert",           "cert-type",   "ciphers",   "connect-timeout",
        "connect-to",  "continue-at", "cookie-jar",     "dump-header", "interface", "key",
        "key-type",    "limit-rate",  "max-redirs",     "max-time",    "noproxy",   "output",
        "output-dir",  "proto",       "proxy",          "proxy-user",  "referer",   "resolve",
        "retry",       "retry-delay", "retry-max-time", "stderr",      "time-cond", "trace",
        "trace-ascii", "unix-socket", "write-out"};
    return names.contains(name);
}

class CurlCall {
public:
    CurlCall(const ShellCommand& command, const ImportInput& input) : command_{command}, input_{input} {}

    void read(std::size_t first_argument, RequestSink& sink) {
        for (next_ = first_argument; next_ < command_.words.size();) read_word(command_.words[next_++]);
        if (urls_.empty())
            refuse("this curl command has no URL. If it goes on below, end each line with a backslash.");
        if (has_form_)
            return sink.leave_out("with -F, whose body curl makes: save one, and name it in body_file",
                                  command_.line);
        const std::string query = in_query_ && data_ ? *std::exchange(data_, std::nullopt) : "";
        if (data_) {
            request_.body = *data_;
            if (method_ == "GET") method_ = "POST";
            add_unless_given("Content-Type", "application/x-www-form-urlencoded");
        }
        request_.method = given_method_.value_or(method_);
        request_.headers.insert(request_.headers.end(), defaults_.begin(), defaults_.end());
        for (const std::string& url : urls_) {
            request_.path =
                query.empty() ? url : url + (url.find('?') == std::string::npos ? "?" : "&") + query;
            sink.add({.request = request_, .line = command_.line});
        }
    }

private:
    [[noreturn]] void refuse(const std::string& why) const { input_.refuse(why, command_.line); }

    void read_word(const std::string& word) {
        if (word.starts_with("--")) return read_option(word.substr(2));
        if (word.starts_with('>') || word.starts_with("2>")) {
            next_ = command_.words.size();
        } else if (!word.starts_with('-')) {
            if (!is_http_target(word))
                refuse(
                    "curl is given a word that is no URL, nor the value of an option that is known here. "
                    "Check its quotes, or take the option out.");
            urls_.push_back(word);
        }
        for (std::size_t at = 1; word.starts_with('-') && at < word.size(); ++at) {
            if (!long_names().contains(word[at])) continue;
            if (at + 1 < word.size()) attached_ = word.substr(at + 1);
            read_option(long_names().at(word[at]));
            if (!std::exchange(attached_, std::nullopt)) break;
        }
    }

    std::string value() {
        if (attached_) return *std::exchange(attached_, std::nullopt);
        if (next_ == command_.words.size())
            refuse("curl's last option has no value. Is the command cut short?");
        return command_.words[next_++];
    }

    void read_option(const std::string& name) {
        const std::map<std::string, std::function<void()>> readers{
            {"url", [&] { urls_.push_back(value()); }},
            {"request", [&] { set_method(value()); }},
            {"head", [&] { method_ = "HEAD"; }},
            {"get", [&] { in_query_ = true; }},
            {"header", [&] { add_header(value()); }},
            {"user-agent", [&] { add_header("User-Agent: " + value()); }},
            {"range", [&] { add_header("Range: bytes=" + value()); }},
            {"cookie", [&] { add_header("Cookie: " + value()); }},
            {"oauth2-bearer", [&] { add_header("Authorization: Bearer " + value()); }},
            {"user", [&] { value(), add_header("Authorization: Basic ${BASIC_AUTH}"); }},
            {"compressed", [&] { add_unless_given("Accept-Encoding", "deflate, gzip"); }},
            {"data", [&] { add_data(contents(value(), "\r\n")); }},
            {"data-ascii", [&] { add_data(contents(value(), "\r\n")); }},
            {"data-binary", [&] { add_data(contents(value())); }},
            {"data-raw", [&] { add_data(value()); }},
            {"data-urlencode", [&] { add_data(url_encoded(value())); }},
            {"json",
             [&] {
                 data_ = data_.value_or("") + contents(value());
                 add_unless_given("Content-Type", "application/json");
                 add_unless_given("Accept", "application/json");
             }},
            {"upload-file", [&] { method_ = "PUT", request_.body = contents("@" + value()); }},
            {"form", [&] { value(), has_form_ = true; }},
            {"form-string", [&] { value(), has_form_ = true; }}};
        if (readers.contains(name)) readers.at(name)();
        if (has_idle_value(name)) value();
    }

    void set_method(std::string method) {
        std::ranges::transform(method, method.begin(),
                               [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
        if (!is_method_name(method)) refuse("-X must be followed by a method, such as POST.");
        given_method_ = std::move(method);
    }

    /// With no value, it takes one of curl's own away. With a semicolon, it is sent empty.
    void add_header(const std::string& text) {
        const std::size_t end = text.find_first_of(":;");
        if (end == std::string::npos) refuse("-H must be followed by 'Name: value'. Check its quotes.");
        const std::string name{trimmed(text.substr(0, end))};
        std::erase_if(defaults_,
                      [&](const loadgen::Header& each) { return lowered(each.name) == lowered(name); });
        given_.insert(lowered(name));
        if (text[end] == ';' || !trimmed(text.substr(end + 1)).empty())
            request_.headers.push_back({name, text.substr(end + 1)});
    }

    void add_unless_given(const std::string& name, const std::string& text) {
        if (given_.insert(lowered(name)).second) defaults_.push_back({name, text});
    }

    void add_data(const std::string& more) { data_ = data_ ? *data_ + "&" + more : more; }

    [[nodiscard]] std::string contents(const std::string& text, std::string_view dropped = {}) const {
        if (!text.starts_with('@')) return text;
        std::string bytes = read_named_body(text.substr(1), input_, command_.line);
        std::erase_if(bytes, [&](char c) { return dropped.find(c) != std::string_view::npos; });
        return bytes;
    }

    [[nodiscard]] std::string url_encoded(const std::string& text) const {
        const std::size_t mark = text.find('=') != std::string::npos ? text.find('=') : text.find('@');
        const bool has_mark = mark != std::string::npos;
        std::string pair = has_mark && mark > 0 ? text.substr(0, mark) + "=" : "";
        const std::string plain =
            has_mark && text[mark] == '@' ? contents(text.substr(mark)) : text.substr(mark + 1);
        for (const Piece& piece : pieces_of(plain)) {
            const std::string own = piece.kind == Piece::Kind::text ? std::string{piece.text}
                                                                    : "{" + std::string{piece.text} + "}";
            pair += piece.kind == Piece::Kind::secret ? "$" + own : encoded(own, loadgen::Encoding::url_part);
        }
        return pair;
    }

    const ShellCommand& command_;
    const ImportInput& input_;
    std::size_t next_ = 0;
    std::optional<std::string> attached_;  ///< What follows a short option in its own word.
    RequestSpec request_;
    std::vector<loadgen::Header> defaults_;
    std::set<std::string> given_;
    std::vector<std::string> urls_;
    std::string method_ = "GET";
    std::optional<std::string> given_method_;
    std::optional<std::string> data_;
    bool in_query_ = false;
    bool has_form_ = false;
};

}  // namespace

void read_curl(ImportInput& input, RequestSink& sink) {
    const std::vector<ShellCommand> commands = shell_commands(input.rest(max_script_mib));
    bool has_curl = false;
    for (const ShellCommand& command : commands) {
        if (command.is_cut_short)
            input.refuse("a quote in this command is never closed. Copy it again, whole.", command.line);
        if (command.words[0].starts_with('-'))
            input.refuse("this option stands outside any command. End the line before it with a backslash.",
                         command.line);
        const auto curl = std::ranges::find_if(command.words, [](const std::string& word) {
            const std::string name = word.substr(word.find_last_of("/\\") + 1);
            return (name == "curl" || name == "curl.exe") && word.find("://") == std::string::npos;
        });
        const auto is_no_setting = [](const std::string& word) {
            return word.find('=') == std::string::npos;
        };
        // A prompt may come first, and so may settings of the environment.
        if (curl == command.words.end() || std::count_if(command.words.begin(), curl, is_no_setting) > 1) {
            if (std::ranges::any_of(command.words, [](const std::string& word) {
                    return word.find("curl") != std::string::npos;
                }))
                sink.leave_out("whose curl is inside another command", command.line);
            continue;
        }
        has_curl = true;
        CurlCall{command, input}.read(curl - command.words.begin() + 1, sink);
    }
    if (!has_curl) input.refuse("there is no curl command here. Name another format with --format.", 1);
}

}  // namespace layerbench
