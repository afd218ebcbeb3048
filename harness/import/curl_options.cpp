#include "harness/import/curl_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

// Every option that `curl --help all` lists in 7.88 or in 8.23, with a space on each side.

constexpr std::string_view options_with_values =
    " "
    "abstract-unix-socket alt-svc aws-sigv4 cacert capath cert cert-type ciphers config connect-timeout "
    "connect-to continue-at cookie cookie-jar create-file-mode crlfile curves data data-ascii data-binary "
    "data-raw data-urlencode delegation dns-interface dns-ipv4-addr dns-ipv6-addr dns-servers doh-url "
    "dump-header ech egd-file engine etag-compare etag-save expect100-timeout form form-string "
    "ftp-account ftp-alternative-to-user ftp-method ftp-port ftp-ssl-ccc-mode happy-eyeballs-timeout-ms "
    "haproxy-clientip header hostpubmd5 hostpubsha256 hsts interface ip-tos ipfs-gateway json "
    "keepalive-cnt keepalive-time key key-type knownhosts krb libcurl limit-rate local-port login-options "
    "mail-auth mail-from mail-rcpt max-filesize max-redirs max-time netrc-file noproxy oauth2-bearer "
    "output output-dir parallel-max parallel-max-host pass pinnedpubkey preproxy proto proto-default "
    "proto-redir proxy proxy-cacert proxy-capath proxy-cert proxy-cert-type proxy-ciphers proxy-crlfile "
    "proxy-header proxy-key proxy-key-type proxy-pass proxy-pinnedpubkey proxy-service-name "
    "proxy-tls13-ciphers proxy-tlsauthtype proxy-tlspassword proxy-tlsuser proxy-user proxy1.0 pubkey "
    "quote random-file range rate referer request request-target resolve retry retry-delay retry-max-time "
    "sasl-authzid service-name sigalgs socks4 socks4a socks5 socks5-gssapi-service socks5-hostname "
    "speed-limit speed-time ssl-sessions stderr telnet-option tftp-blksize time-cond tls-max "
    "tls13-ciphers tlsauthtype tlspassword tlsuser trace trace-ascii trace-config unix-socket upload-file "
    "upload-flags url url-query user user-agent variable vlan-priority write-out ";

/// Each may also have `no-` before it.
constexpr std::string_view options_without_values =
    " "
    "alpn anyauth append basic buffer ca-native cert-status clobber compressed compressed-ssh create-dirs "
    "crlf digest disable disable-eprt disable-epsv disallow-username-in-url doh-cert-status doh-insecure "
    "dump-ca-embed eprt epsv fail fail-early fail-with-body false-start follow form-escape "
    "ftp-create-dirs ftp-pasv ftp-pret ftp-skip-pasv-ip ftp-ssl ftp-ssl-ccc ftp-ssl-control ftp-ssl-reqd "
    "get globoff haproxy-protocol head help http0.9 http1.0 http1.1 http2 http2-prior-knowledge http3 "
    "http3-only ignore-content-length include insecure ipv4 ipv6 junk-session-cookies keepalive list-only "
    "location location-trusted mail-rcpt-allowfails manual metalink mptcp negotiate netrc netrc-optional "
    "next npn ntlm ntlm-wb out-null parallel parallel-immediate path-as-is post301 post302 post303 "
    "progress-bar progress-meter proxy-anyauth proxy-basic proxy-ca-native proxy-digest proxy-http2 "
    "proxy-http3 proxy-insecure proxy-negotiate proxy-ntlm proxy-ssl-allow-beast "
    "proxy-ssl-auto-client-cert proxy-tlsv1 proxytunnel raw remote-header-name remote-name "
    "remote-name-all remote-time remove-on-error retry-all-errors retry-connrefused sasl-ir sessionid "
    "show-error show-headers silent skip-existing socks5-basic socks5-gssapi socks5-gssapi-nec ssl "
    "ssl-allow-beast ssl-auto-client-cert ssl-no-revoke ssl-reqd ssl-revoke-best-effort sslv2 sslv3 "
    "styled-output suppress-connect-headers tcp-fastopen tcp-nodelay tftp-no-options tls-earlydata tlsv1 "
    "tlsv1.0 tlsv1.1 tlsv1.2 tlsv1.3 tr-encoding trace-ids trace-time use-ascii verbose version xattr ";

constexpr std::string_view short_options =
    " "
    "#=progress-bar 0=http1.0 1=tlsv1 2=sslv2 3=sslv3 4=ipv4 6=ipv6 :=next A=user-agent B=use-ascii "
    "C=continue-at D=dump-header E=cert F=form G=get H=header I=head J=remote-header-name K=config "
    "L=location M=manual N=no-buffer O=remote-name P=ftp-port Q=quote R=remote-time S=show-error "
    "T=upload-file U=proxy-user V=version X=request Y=speed-limit Z=parallel a=append b=cookie "
    "c=cookie-jar d=data e=referer f=fail g=globoff h=help i=show-headers j=junk-session-cookies "
    "k=insecure l=list-only m=max-time n=netrc o=output p=proxytunnel q=disable r=range s=silent "
    "t=telnet-option u=user v=verbose w=write-out x=proxy y=speed-time z=time-cond ";

constexpr std::size_t most_expanded_urls = 100'000;

bool is_option_in(std::string_view options, const std::string& name) {
    return options.find(" " + name + " ") != std::string_view::npos;
}

[[noreturn]] void refuse_unknown_option(const std::string& option) {
    throw Unreplayable{"with " + option.substr(0, 40) + ", an option that is not known here: take it out"};
}

std::string long_name_of(char letter) {
    const std::size_t at = short_options.find(std::string{' ', letter, '='});
    if (at == std::string_view::npos) refuse_unknown_option({'-', letter});
    return std::string{short_options.substr(at + 3, short_options.find(' ', at + 3) - at - 3)};
}

std::optional<std::size_t> glob_number(std::string_view text) {
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

/// Of `1-10`, `001-100:5` or `a-z`. None if it is no range.
std::vector<std::string> values_of_range(std::string_view range) {
    const std::vector<std::string_view> parts = split(range, "-:");
    if (range.find('-') == std::string_view::npos || parts.size() < 2 || parts.size() > 3) return {};
    const auto is_letter = [](std::string_view end) {
        return end.size() == 1 && std::isalpha(static_cast<unsigned char>(end[0])) != 0;
    };
    const bool has_letters = is_letter(parts[0]) && is_letter(parts[1]);
    const auto first = has_letters ? std::optional<std::size_t>{parts[0][0]} : glob_number(parts[0]);
    const auto last = has_letters ? std::optional<std::size_t>{parts[1][0]} : glob_number(parts[1]);
    const auto step = parts.size() == 3 ? glob_number(parts[2]) : 1;
    std::vector<std::string> values;
    if (!first || !last || *last < *first || step.value_or(0) == 0) return values;
    for (std::size_t at = 0; at <= std::min((*last - *first) / *step, most_expanded_urls); ++at) {
        const std::size_t value = *first + at * *step;
        values.push_back(has_letters ? std::string{static_cast<char>(value)}
                                     : fmt::format("{:0{}}", value, parts[0].size()));
    }
    return values;
}

/// Removes the start of a URL, and returns what may stand in its place.
std::vector<std::string> take_choices(std::string_view& url) {
    std::size_t length = std::min(url.find_first_of("\\[{", 1), url.size());
    std::vector<std::string> choices;
    const std::size_t end = url.find_first_of("[]{}\"", 1);
    if (url.size() > 1 && url[0] == '\\' && std::string_view{"[]{}"}.find(url[1]) != std::string_view::npos) {
        choices = {url[1] == '{' ? "%7B" : url[1] == '}' ? "%7D" : std::string{url[1]}};
        length = 2;
    } else if (end != std::string_view::npos) {
        const std::string_view inner = url.substr(1, end - 1);
        if (url[0] == '[' && url[end] == ']') choices = values_of_range(inner);
        if (url[0] == '{' && url[end] == '}' && inner.find(',') != std::string_view::npos) {
            for (std::size_t at = 0; at <= inner.size(); at += choices.back().size() + 1)
                choices.emplace_back(inner.substr(at, inner.find(',', at) - at));
        }
        if (!choices.empty()) length = end + 1;
    }
    if (choices.empty()) choices.emplace_back(url.substr(0, length));
    url.remove_prefix(length);
    return choices;
}

}  // namespace

std::vector<CurlOption> curl_options(std::span<const std::string> words) {
    std::vector<CurlOption> options;
    bool are_urls = false;
    for (auto word = words.begin(); word != words.end();) {
        const std::string& text = *word++;
        const auto next_word = [&] {
            if (word == words.end())
                throw BadValue{"curl's last option has no value. Is the command cut short?"};
            return *word++;
        };
        if (are_urls || !text.starts_with('-')) {
            options.push_back({"url", text});
        } else if (text == "--") {
            are_urls = true;
        } else if (text.starts_with("--")) {
            const std::string name = text.substr(0, text.find('=')).substr(2);
            if (is_option_in(options_with_values, name)) {
                options.push_back(
                    {name, name.size() + 2 < text.size() ? text.substr(name.size() + 3) : next_word()});
            } else if (is_option_in(options_without_values, name.substr(name.starts_with("no-") ? 3 : 0))) {
                options.push_back({name});
            } else {
                refuse_unknown_option("--" + name);
            }
        } else {
            for (std::size_t at = 1; at < text.size(); ++at) {
                options.push_back({long_name_of(text[at])});
                if (!is_option_in(options_with_values, options.back().name)) continue;
                options.back().value = at + 1 < text.size() ? text.substr(at + 1) : next_word();
                break;
            }
        }
    }
    return options;
}

std::vector<std::string> expanded_urls(std::string_view url) {
    std::vector<std::string> urls{""};
    while (!url.empty()) {
        const std::vector<std::string> choices = take_choices(url);
        if (urls.size() * choices.size() > most_expanded_urls)
            throw Unreplayable{"whose URL stands for over 100,000: write a range under [variables]"};
        std::vector<std::string> longer;
        for (const std::string& start : urls) {
            for (const std::string& choice : choices) longer.push_back(start + choice);
        }
        urls = std::move(longer);
    }
    return urls;
}

}  // namespace layerbench
