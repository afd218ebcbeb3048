#include "loadgen/url.hpp"

#include <algorithm>
#include <boost/url/parse.hpp>

#include "base/text.hpp"
#include "loadgen/encoding.hpp"

namespace layerbench::loadgen {

UrlParts::UrlParts(std::string_view url) {
    if (const std::size_t mark = url.find('#'); mark != std::string_view::npos) {
        fragment = url.substr(mark + 1);
        url = url.substr(0, mark);
    }
    const std::size_t slash = url.find_first_of("/?");
    if (slash != std::string_view::npos && slash > 0 && url.substr(slash - 1).starts_with("://"))
        origin = url.substr(0, url.find_first_of("/?", slash + 2));
    target = url.substr(origin.size());
}

std::optional<Origin> parse_origin(std::string_view origin) {
    if (origin.find_first_of(" \t") != std::string_view::npos) return std::nullopt;
    std::string ascii = encoded(origin, Encoding::url_text);
    // Boost 1.81 ends a name such as 10.0.0.1.example.com after its fourth number, unless its dots are
    // encoded.
    if (ascii.find('[') == std::string::npos) ascii = replace_all(ascii, ".", "%2E");
    const auto url = boost::urls::parse_uri(ascii);
    if (!url || !url->has_authority() || !url->encoded_path().empty()) return std::nullopt;
    return Origin{.scheme = lowered(url->scheme()),
                  .host = lowered(url->host_address()),
                  .authority = std::string{origin.substr(origin.find_last_of("/@") + 1)},
                  .port = url->has_port() ? std::optional{std::string{url->port()}} : std::nullopt,
                  .has_user = url->has_userinfo()};
}

std::optional<std::string> percent_decoded(std::string_view text) {
    const auto checked = boost::urls::make_pct_string_view(text);
    if (!checked) return std::nullopt;
    boost::urls::encoding_opts options;
    options.space_as_plus = true;
    return checked->decode(options);
}

}  // namespace layerbench::loadgen
