// vegeta's targets: lines of METHOD URL, each with its headers and @BODY below it, or a JSON object to a
// line.

#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/json_input.hpp"
#include "harness/import/readers.hpp"
#include "harness/model/base64.hpp"
#include "probe/header_text.hpp"
#include "probe/text.hpp"

namespace layerbench {
namespace {

SeenRequest json_target(std::string_view line, const ImportInput& input) {
    const boost::json::value target = parse_imported_json(line, input, input.line());
    const auto body = base64_decoded(text_at(target, "/body"));
    if (!body) input.refuse("its body is not base64, as vegeta wants it.");
    RequestSpec request{.method = text_at(target, "/method"),
                        .path = written_url(text_at(target, "/url")),
                        .body = as_literal(*body)};
    if (!is_method_name(request.method) || !is_http_target(request.path))
        input.refuse(
            R"(a target needs a method and a url, as in {"method": "GET", "url": "http://localhost/items/42"}.)");
    for (const char* key : {"header", "headers"}) {
        const boost::json::value* headers = target.get_object().if_contains(key);
        if (headers == nullptr || !headers->is_object()) continue;
        for (const auto& header : headers->get_object()) {
            for (const boost::json::value& value : header.value().is_array()
                                                       ? header.value().get_array()
                                                       : boost::json::array(1, header.value()))
                request.headers.push_back({header.key(), as_literal(text_at(value, ""))});
        }
    }
    return {.request = std::move(request), .line = input.line()};
}

}  // namespace

void read_vegeta(ImportInput& input, RequestSink& sink) {
    std::optional<SeenRequest> target;
    const auto start = [&](std::optional<SeenRequest> next) {
        if (auto whole = std::exchange(target, std::move(next))) sink.add(std::move(*whole));
    };
    while (const auto line = input.next_text_line()) {
        if (line->empty()) continue;
        const std::string_view word = line->substr(0, line->find_first_of(" \t"));
        const std::string_view rest = trimmed(line->substr(word.size()));
        const std::size_t colon = line->find(':');
        if (line->starts_with('{')) {
            start(json_target(*line, input));
        } else if (is_method_name(word) && is_http_target(written_url(rest))) {
            start(SeenRequest{.request = {.method = std::string{word}, .path = listed_url(rest, input)},
                              .line = input.line()});
        } else if (line->starts_with('/') ||
                   (line->substr(0, colon + 3).ends_with("://") && is_http_target(*line))) {
            start(SeenRequest{.request = {.path = listed_url(*line, input)}, .line = input.line()});
        } else if (target && line->starts_with('@')) {
            try {
                target->request.body = read_named_body(trimmed(line->substr(1)), input);
            } catch (const UsageError& error) {
                input.refuse(error.what());
            }
        } else if (target && colon != std::string_view::npos && !line->substr(colon).starts_with("://") &&
                   probe::is_token(trimmed(line->substr(0, colon)))) {
            target->request.headers.push_back(
                {std::string{trimmed(line->substr(0, colon))}, as_literal(line->substr(colon + 1))});
        } else {
            input.refuse(
                "this is not a target such as GET http://localhost/items/42, nor a header or an @FILE below "
                "one. "
                "Mend it, or name another format with --format.");
        }
    }
    start(std::nullopt);
}

}  // namespace layerbench
