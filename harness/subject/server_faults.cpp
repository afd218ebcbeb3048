// What is said when a server does not do the work.

#include <fmt/format.h>

#include <boost/json/parse.hpp>

#include "base/text.hpp"
#include "harness/subject/server.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"
#include "loadgen/content.hpp"

namespace layerbench {
namespace {

using loadgen::Fault;

constexpr std::size_t longest_quote = 200;

std::pair<ProblemCode, std::string> diagnose(Fault::Kind kind) {
    switch (kind) {
        case Fault::Kind::status:
            return {ProblemCode::wrong_status,
                    "Mend the request or the server; if that status is right, set expect.status, or list it "
                    "in expect.failures."};
        case Fault::Kind::body:
            return {ProblemCode::wrong_body,
                    "Mend the server or [expect]; if its replies do vary, set expect.body_varies = true."};
        case Fault::Kind::malformed:
            return {ProblemCode::malformed_reply,
                    "Check that it speaks HTTP/1.1, and that Content-Length is right."};
        case Fault::Kind::surplus:
            return {ProblemCode::surplus_replies,
                    "It must send one reply per request, of the length it announces."};
        case Fault::Kind::closed:
            return {ProblemCode::connection_closed,
                    "Check its limit on connections, or try fewer --connections."};
        case Fault::Kind::capture:
            return {ProblemCode::wrong_body, "Mend the capture. A JSON pointer looks like /data/token."};
        case Fault::Kind::upgrade:
            return {ProblemCode::wrong_status,
                    "Check --path, and the headers that it wants, such as Origin or a token. If it has no "
                    "WebSocket, use --protocol http/1.1."};
        case Fault::Kind::tls:
            return {ProblemCode::tls,
                    "Under [connection], check client_cert and client_key, ca_file, sni and alpn."};
        case Fault::Kind::reset: return {ProblemCode::reset, "Its log should say why."};
        case Fault::Kind::stalled: break;
    }
    return {ProblemCode::unanswered, "If it is only slow, raise --timeout or use fewer --connections."};
}

/// Empty where that of HTTP/1.1 will do.
std::string remedy_in(ProtocolKind protocol, const Fault& fault, int status) {
    constexpr int grpc_unimplemented = 12;
    if (protocol == ProtocolKind::http1) return {};
    if (fault.kind == Fault::Kind::malformed)
        return fmt::format("Check that it speaks {}.", title_of(protocol));
    if (status == grpc_unimplemented)
        return "Name a method that it has, as in --path /package.Service/Method.";
    if (protocol != ProtocolKind::websocket) return {};
    if (fault.kind == Fault::Kind::stalled)
        return "It must answer each message with one: check --body, and greetings under [connection]. If it "
               "is only slow, raise --timeout.";
    const std::string one_each =
        "It must answer each message with one. If it speaks first, set greetings under [connection]";
    if (fault.kind == Fault::Kind::surplus) return one_each + ".";
    return fault.kind == Fault::Kind::body
               ? one_each + "; if its replies vary, set expect.body_varies = true."
               : "";
}

constexpr const char* wants_client_cert =
    "It wants a client certificate that it trusts: set client_cert and client_key under [connection].";

/// By OpenSSL's words. Empty where they point at no one setting.
std::string remedy_in_tls(std::string_view detail) {
    const auto has = [&](std::string_view words) { return detail.find(words) != std::string_view::npos; };
    if (has("hostname mismatch")) return "Set sni under [connection] to a name in its certificate.";
    if (has("verify failed"))
        return "Under [connection], give the ca_file that signed its certificate, or none.";
    if (has("application protocol"))
        return "It speaks none of those offered: check --protocol, or alpn under [connection].";
    return has("certificate") || has("unknown ca") ? wants_client_cert : "";
}

/// `status` is zero where the reply was not kept.
std::string remedy_for(const Fault& fault, int status, const Setup& setup) {
    const loadgen::Scenario& scenario = setup.scenario;
    if (fault.kind == Fault::Kind::status && fault.route >= scenario.mix_size())
        return "The login was refused: check what [[session]] sends.";
    if (std::string own = remedy_in_tls(fault.detail); fault.kind == Fault::Kind::tls && !own.empty())
        return own;
    if (std::string own = remedy_in(setup.link.protocol, fault, status); !own.empty()) return own;
    if (fault.kind != Fault::Kind::status || (status != 401 && status != 403))
        return diagnose(fault.kind).second;
    if (scenario.has_login())
        return "It did not take the login: check that the request sends what [[session]] captures.";
    const auto is_credential = [](const auto& header) { return lowered(header.name) == "authorization"; };
    if (std::ranges::any_of(setup.traffic.routes.at(fault.route).request.headers, is_credential))
        return "It refused the Authorization header: check the token. If that status is right, set "
               "expect.status.";
    if (setup.profile.file)
        return fmt::format(
            "It wants a login: add a [[session]] and its headers to {}, which does not share those of other "
            "files.",
            setup.profile.file->string());
    return "It wants a login: add a [[session]], or a token with --header 'Authorization: Bearer ${TOKEN}'. "
           "If that "
           "status is right, set expect.status.";
}

/// A login that succeeded has a secret in its reply, so only the names of its members are given.
std::string quote_of(const loadgen::Reply& reply, bool is_login, const Secrets& secrets) {
    if (reply.status < 100) return secrets.quote(header_in(reply, "grpc-message")).substr(0, longest_quote);
    if (!is_login || reply.status >= 400)
        return std::string{trimmed(secrets.quote(loadgen::text_of(reply)).substr(0, longest_quote))};
    boost::system::error_code not_json;
    const boost::json::value document = boost::json::parse(loadgen::text_of(reply), not_json);
    if (!document.is_object()) return {};
    std::string members;
    for (const auto& member : document.get_object())
        members += fmt::format("{}\"{}\": ...", members.empty() ? "" : ", ", std::string_view{member.key()});
    return "{" + members.substr(0, longest_quote) + "}";
}

}  // namespace

void Server::refuse_reply(const loadgen::Fetched& fetched, const Fault& fault) {
    const std::string said = quote_of(fetched.reply, fetched.route >= setup_.scenario.mix_size(), secrets_);
    for (const auto& header : fetched.reply.headers) {
        if (fetched.reply.status / 100 != 3 || lowered(header.name) != "location") continue;
        fail(fault, fmt::format("It redirects to {}: {}", secrets_.quote(header.value),
                                setup_.traffic.is_plain()
                                    ? "measure that, with --path."
                                    : "send that, or set expect.status if the redirect is the work."));
    }
    const bool asks_for_certificate = link_.tls && fetched.reply.status / 100 == 4 &&
                                      lowered(said).find("certificate") != std::string::npos;
    const std::string remedy =
        asks_for_certificate ? wants_client_cert : remedy_for(fault, fetched.reply.status, setup_);
    fail(fault, said.empty() ? remedy : fmt::format("It said: {}\n{}", said, remedy));
}

std::string Server::name_request(const Fault& fault) const {
    if (fault.request.empty()) return {};
    const std::string& name = setup_.traffic.routes.at(fault.route).name;
    const std::string line = secrets_.redact(fault.request).substr(0, longest_quote);
    return name.empty() || line.starts_with(name) ? fmt::format(" ({})", line)
                                                  : fmt::format(" (\"{}\": {})", name, line);
}

void Server::fail(const Fault& fault, const std::string& advice) {
    throw_if_interrupted();
    // Its sockets close before a crash is reported: a moment before, or far longer on a busy host.
    if (process_ && !process_->wait(100ms) && listeners_at(endpoint_).empty()) process_->wait(2s);
    check_alive();
    const ProblemCode code = diagnose(fault.kind).first;
    try {
        fail(code, fmt::format("{}{}. {}", fault.detail, name_request(fault),
                               advice.empty() ? remedy_for(fault, 0, setup_) : advice));
    } catch (const InvalidRun& invalid) {
        if (fault.events_per_second > 0) throw EndlessStream{invalid, fault.events_per_second};
        throw;
    }
}

void Server::fail(ProblemCode code, const std::string& what) {
    problems_.fail(code, subject_.name, subject_.name + " " + what, process_ ? process_->stop() : "",
                   &secrets_);
}

}  // namespace layerbench
