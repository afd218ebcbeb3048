#include "harness/import/curl_transfer.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "harness/config/values.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/model/multipart.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

std::string as_url_part(std::string_view text) {
    return with_literals_changed(
        text, [](std::string_view part) { return encoded(part, loadgen::Encoding::url_part); });
}

std::string base_name(const std::string& file) {
    return file.substr(file.find_last_of("/\\") + 1);
}

/// What curl says that a file in a form is. The others that it knows are not text.
std::string type_of_upload(const std::string& file) {
    static const std::map<std::string, std::string> types{{"txt", "text/plain"},
                                                          {"htm", "text/html"},
                                                          {"html", "text/html"},
                                                          {"xml", "application/xml"},
                                                          {"svg", "image/svg+xml"}};
    const auto found = types.find(lowered(file.substr(file.rfind('.') + 1)));
    return found == types.end() ? "application/octet-stream" : found->second;
}

/// Removes a word of -F, which ends at a semicolon unless it is in double quotes.
std::string take_form_word(std::string_view& text) {
    std::string word;
    for (std::size_t at = 1; text.starts_with('"') && at < text.size(); ++at) {
        if (text[at] == '"') {
            text.remove_prefix(std::min(text.find(';', at), text.size()));
            return word;
        }
        if (text.substr(at).starts_with("\\\"") || text.substr(at).starts_with("\\\\")) ++at;
        word += text[at];
    }
    const std::string_view bare = text.substr(0, text.find(';'));
    text.remove_prefix(bare.size());
    return std::string{trimmed(bare)};
}

class CurlTransfer {
public:
    CurlTransfer(const ShellCommand& command, const ImportInput& input, RequestSink& sink)
        : command_{command}, input_{input}, sink_{sink} {}

    void read(const CurlOption& option) {
        const auto& [name, value] = option;
        if (name == "url") urls_.push_back(value);
        if (name == "url-query")
            query_.push_back(value.starts_with('+') ? value.substr(1) : url_encoded(value));
        if (name == "request-target") target_ = value;
        if (name == "path-as-is") keeps_dots_ = true;
        if (name == "globoff") has_globs_ = false;
        if (name == "request") set_method(value);
        if (name == "head") is_head_ = true;
        if (name == "get") data_is_query_ = true;
        if (name == "config" || name == "variable")
            throw Unreplayable{"with --" + name + ", whose options are not read: write them out"};
        if (name == "http2-prior-knowledge")
            sink_.note("For HTTP/2, as curl was told to speak, add --protocol h2.");
        read_header_option(name, value);
        read_login_option(name, value);
        read_body_option(name, value);
    }

    void send() && {
        if (urls_.empty())
            throw BadValue{
                "this curl command has no URL. If it goes on below, end each line with a backslash."};
        if (data_is_query_ && data_) query_.insert(query_.begin(), *std::exchange(data_, std::nullopt));
        RequestSpec request{
            .method = is_head_                  ? "HEAD"
                      : data_ || !form_.empty() ? "POST"
                                                : "GET",
            .body = form_.empty() ? data_.value_or("") : multipart_body(form_, usual_boundary)};
        request.headers = all_headers();
        for (std::size_t index = 0; index < urls_.size(); ++index) {
            for (const std::string& url : urls_in(urls_[index])) {
                RequestSpec own = request;
                const bool uploads = index < uploads_.size();
                own.path = whole_url(url, uploads ? uploads_[index] : "");
                own.method = method_.value_or(uploads ? "PUT" : request.method);
                if (uploads) own.body = file_contents(uploads_[index]);
                sink_.add({.request = std::move(own), .line = command_.line});
            }
        }
    }

private:
    void read_header_option(const std::string& name, const std::string& value) {
        if (name == "header" && value.starts_with('@')) {
            const std::string lines = contents(value);
            for (const std::string_view line : split(lines, "\r\n")) add_header(std::string{line});
        } else if (name == "header") {
            add_header(value);
        }
        if (name == "user-agent") add_own_header("User-Agent", value);
        if (name == "referer") add_own_header("Referer", value);
        if (name == "range") add_own_header("Range", "bytes=" + value);
        if (name == "continue-at" && value != "-") add_own_header("Range", "bytes=" + value + "-");
        if (name == "time-cond") add_own_header("If-Modified-Since", value);
        if (name == "etag-compare") add_own_header("If-None-Match", value);
        if (name == "compressed") add_own_header("Accept-Encoding", "deflate, gzip");
    }

    void read_login_option(const std::string& name, const std::string& value) {
        static const std::map<std::string, std::string> schemes{{"digest", "Digest"},
                                                                {"ntlm", "NTLM"},
                                                                {"ntlm-wb", "NTLM"},
                                                                {"negotiate", "Negotiate"},
                                                                {"aws-sigv4", "AWS4-HMAC-SHA256"}};
        if (schemes.contains(name)) scheme_ = schemes.at(name);
        if (name == "anyauth")
            sink_.note("--anyauth was taken for Basic. Digest and NTLM authentication cannot be replayed.");
        if (name == "user") add_own_header("Authorization", "Basic ${BASIC_AUTH}");
        if (name == "oauth2-bearer") add_own_header("Authorization", "Bearer " + value);
        if (name.starts_with("netrc"))
            sink_.note(
                "The netrc file was not read. If it logs in, add Authorization = \"Basic ${BASIC_AUTH}\".");
        // Without an equals sign, it names a file of cookies.
        if (name == "cookie" && !value.empty())
            headers_.push_back(
                {"Cookie", value.find_first_of("=$") == std::string::npos ? "${COOKIE}" : value});
    }

    void read_body_option(const std::string& name, const std::string& value) {
        if (name == "data" || name == "data-ascii") {
            std::string text = contents(value);
            if (value.starts_with('@')) std::erase_if(text, [](char c) { return c == '\r' || c == '\n'; });
            add_data(text);
        }
        if (name == "data-binary") add_data(contents(value));
        if (name == "data-raw") add_data(value);
        if (name == "data-urlencode") add_data(url_encoded(value));
        if (name == "json") {
            data_ = data_.value_or("") + contents(value);
            add_own_header("Content-Type", "application/json");
            add_own_header("Accept", "application/json");
        }
        if (name == "upload-file") uploads_.push_back(value);
        if (name == "form" || name == "form-string") add_form_part(value, name == "form-string");
    }

    void set_method(const std::string& method) {
        if (method.find("${") != std::string::npos)
            throw Unreplayable{"whose method is in a variable that the file does not set"};
        method_ = method_in(method);
        if (method_->empty()) throw BadValue{"-X must be followed by a method, such as POST."};
    }

    /// With no value, it takes one of curl's own away. With a semicolon, it is sent empty.
    void add_header(const std::string& text) {
        const std::size_t end = text.find_first_of(":;");
        if (text.substr(0, end).find("${") != std::string::npos)
            throw Unreplayable{"with a header in a variable that the file does not set"};
        if (end == std::string::npos)
            throw BadValue{"-H must be followed by 'Name: value'. Check its quotes."};
        const std::string name{trimmed(text.substr(0, end))};
        given_.insert(lowered(name));
        if (text[end] == ';' || !trimmed(text.substr(end + 1)).empty())
            headers_.push_back({name, text.substr(end + 1)});
    }

    /// One that -H overrides.
    void add_own_header(const std::string& name, const std::string& value) { own_.set_header({name, value}); }

    [[nodiscard]] std::vector<loadgen::Header> all_headers() {
        if (scheme_) add_own_header("Authorization", *scheme_);
        if (!form_.empty()) add_own_header("Content-Type", "multipart/form-data");
        if (data_ && own_.find_header("content-type") == nullptr)
            add_own_header("Content-Type", "application/x-www-form-urlencoded");
        std::vector<loadgen::Header> all = headers_;
        for (const loadgen::Header& header : own_.headers) {
            if (!given_.contains(lowered(header.name)) && !header.value.empty()) all.push_back(header);
        }
        for (loadgen::Header& header : all) {
            if (!form_.empty() && lowered(header.name) == "content-type")
                header.value = header.value.substr(0, header.value.find("; boundary=")) +
                               "; boundary=" + std::string{usual_boundary};
        }
        return all;
    }

    void add_data(const std::string& more) { data_ = data_ ? *data_ + "&" + more : more; }

    void add_form_part(const std::string& field, bool is_plain) {
        const std::size_t equals = field.find('=');
        if (equals == std::string::npos)
            throw BadValue{"-F must be followed by name=value. Check its quotes."};
        FormPart& part = form_.emplace_back(FormPart{field.substr(0, equals), field.substr(equals + 1)});
        if (is_plain) return;
        std::string_view rest = std::string_view{field}.substr(equals + 1);
        const bool is_upload = rest.starts_with('@');
        const bool is_in_file = is_upload || rest.starts_with('<');
        rest.remove_prefix(is_in_file ? 1 : 0);
        const std::string word = take_form_word(rest);
        part.content = is_in_file ? file_contents(word) : word;
        if (is_upload) part.file_name = base_name(word);
        while (!rest.empty()) {
            rest = trimmed(rest.substr(1));
            const std::string_view key = rest.substr(0, rest.find('=') + 1);
            rest.remove_prefix(key.size());
            const std::string setting = take_form_word(rest);
            if (key == "type=") part.type = setting;
            if (key == "charset=" && !part.type.empty()) part.type += ";charset=" + setting;
            if (key == "filename=") part.file_name = setting;
        }
        if (is_upload && part.type.empty()) part.type = type_of_upload(*part.file_name);
    }

    [[nodiscard]] std::string file_contents(const std::string& name) const {
        const bool is_piped = name == "-" || name == "." || name == "/dev/stdin";
        if (is_piped && command_.input.text) return *command_.input.text;
        const std::string& file = is_piped ? command_.input.file : name;
        if (file.empty()) throw Unreplayable{"whose body comes from another command, which is not run"};
        try {
            return read_named_body(file, input_);
        } catch (const UsageError&) {
            throw Unreplayable{"whose file " + file + " cannot be read here, or is too large"};
        }
    }

    [[nodiscard]] std::string contents(const std::string& text) const {
        return text.starts_with('@') ? file_contents(text.substr(1)) : text;
    }

    [[nodiscard]] std::string url_encoded(const std::string& text) const {
        const std::size_t mark = text.find('=') != std::string::npos ? text.find('=') : text.find('@');
        if (mark == std::string::npos) return as_url_part(text);
        return (mark > 0 ? text.substr(0, mark) + "=" : "") +
               as_url_part(text[mark] == '@' ? contents(text.substr(mark)) : text.substr(mark + 1));
    }

    [[nodiscard]] std::vector<std::string> urls_in(const std::string& word) const {
        const auto as_recorded = [](std::string_view part) { return recorded_url(part); };
        std::vector<std::string> urls = has_globs_ ? expanded_urls(written_url(word))
                                                   : std::vector{with_literals_changed(word, as_recorded)};
        if (is_http_target(urls.front()) && !word.starts_with('/') && !word.starts_with('.')) return urls;
        if (const auto origin = loadgen::parse_origin(loadgen::UrlParts{word}.origin);
            origin && !origin->scheme.starts_with("http"))
            throw Unreplayable{"that were not HTTP"};
        throw BadValue{"curl is given a word that is no URL, nor the value of an option. Check its quotes."};
    }

    [[nodiscard]] std::string whole_url(std::string url, const std::string& upload) const {
        if (is_only_a_variable(url) && !target_) return url;
        url = url.substr(0, url.find('#'));
        if (target_) {
            if (!target_->starts_with('/')) throw Unreplayable{"whose --request-target is no path"};
            return recorded_url(*target_);
        }
        const std::size_t root = url.find('/', loadgen::UrlParts{url}.origin.size());
        if (const std::size_t query = url.find('?');
            !keeps_dots_ && url.find("./", root) < query && root < query)
            url.replace(root, query - root,
                        fs::path{url.substr(root, query - root)}.lexically_normal().string());
        if (!upload.empty() && upload != "-" && url.find('?') == std::string::npos &&
            imported_url(url).value_or(ImportedUrl{}).target.ends_with('/'))
            url += (url.ends_with('/') ? "" : "/") + as_url_part(base_name(upload));
        for (const std::string& part : query_) {
            url += url.ends_with('?') ? "" : url.find('?') == std::string::npos ? "?" : "&";
            url += part;
        }
        return url;
    }

    const ShellCommand& command_;
    const ImportInput& input_;
    RequestSink& sink_;
    std::vector<std::string> urls_;
    std::vector<std::string> query_;
    std::optional<std::string> target_;
    std::optional<std::string> method_;
    std::vector<loadgen::Header> headers_;
    std::set<std::string> given_;  ///< The names that -H gave, in lower case.
    RequestSpec own_;              ///< For the headers that other options give.
    std::optional<std::string> scheme_;
    std::optional<std::string> data_;
    std::vector<FormPart> form_;
    std::vector<std::string> uploads_;  ///< Each goes to the URL of the same place.
    bool has_globs_ = true;
    bool keeps_dots_ = false;
    bool is_head_ = false;
    bool data_is_query_ = false;
};

}  // namespace

void add_curl_transfer(std::span<const CurlOption> options, const ShellCommand& command,
                       const ImportInput& input, RequestSink& sink) {
    CurlTransfer transfer{command, input, sink};
    for (const CurlOption& option : options) transfer.read(option);
    std::move(transfer).send();
}

}  // namespace layerbench
