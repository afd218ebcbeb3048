#include "harness/model/credentials.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <vector>

#include "base/text.hpp"
#include "harness/model/secret_looks.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

/// Words of names, in capitals.
class Vocabulary {
public:
    explicit Vocabulary(std::string_view words) {
        for (const std::string_view word : split(words, " ")) words_.insert(word);
    }

    [[nodiscard]] bool has(std::string_view word) const { return words_.contains(word); }
    [[nodiscard]] bool has_any_of(const std::vector<std::string_view>& words) const {
        return std::ranges::any_of(words, [this](std::string_view word) { return has(word); });
    }
    [[nodiscard]] bool has_end_of(std::string_view text) const {
        while (!text.empty() && !has(text)) text.remove_prefix(1);
        return !text.empty();
    }

private:
    std::unordered_set<std::string_view> words_;
};

/// Without the digits of `cvv2`, and without a tail that adds nothing, as in `token_value` or `secret_v2`.
std::vector<std::string_view> telling_words(std::string_view upper) {
    static const Vocabulary idle{"VALUE STRING HEX BASE B V CONFIRM CONFIRMATION AGAIN REPEAT"};
    std::vector<std::string_view> words = split(upper, "_0123456789");
    while (words.size() > 1 && idle.has(words.back())) words.pop_back();
    return words;
}

/// `auth=1` and `password=false` are settings.
bool is_setting(std::string_view value) {
    static const Vocabulary settings{"true false null none yes no on off undefined"};
    return (value.size() < 3 && value.find_first_not_of("-0123456789") == std::string_view::npos) ||
           (value.size() < 10 && settings.has(lowered(value)));
}

std::string_view last_segment(std::string_view path) {
    const std::vector<std::string_view> segments = split(path, "/");
    return segments.empty() ? "" : segments.back();
}

/// What follows `/reset` or `/invite` is a token, up to the next collection, such as `/users`.
std::optional<std::string> secret_segment(std::string_view before, std::string_view value) {
    static const Vocabulary purposes{
        "RESET RECOVER RECOVERY FORGOT VERIFY VERIFICATION CONFIRM CONFIRMATION ACTIVATE ACTIVATION INVITE "
        "INVITES INVITATION INVITATIONS MAGIC UNSUBSCRIBE UNLOCK LOGIN SIGNIN AUTH SSO SHARE SHARED HOOK "
        "HOOKS WEBHOOK WEBHOOKS KEY KEYS TOKENS SESSIONS"};
    const std::string_view stem = value.substr(0, is_file_name(value) ? value.rfind('.') : value.size());
    if (!could_be_path_token(stem)) return std::nullopt;
    const std::vector<std::string_view> segments = split(before, "/");
    for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
        const std::string upper = environment_name(*segment);
        if (purposes.has_any_of(telling_words(upper)) || sense_of(*segment) == NameSense::secret)
            return token_name(*segment, FieldPlace::field);
        if (upper.ends_with('S') && !could_be_path_token(*segment)) break;
    }
    // The ids of a collection are often random too, but seldom this long and of both cases.
    const std::size_t shortest = lowered(last_segment(before)).ends_with('s') ? 32 : 24;
    if (value.size() >= shortest && is_random_in_both_cases(value))
        return token_name(before, FieldPlace::path);
    return std::nullopt;
}

}  // namespace

NameSense sense_of(std::string_view name) {
    static const Vocabulary harmless_endings{
        "PAGETOKEN NEXTTOKEN CONTINUATIONTOKEN SYNCTOKEN SORTKEY PARTITIONKEY PRIMARYKEY FOREIGNKEY ROWKEY "
        "CACHEKEY OBJECTKEY ROUTINGKEY SHARDKEY IDEMPOTENCYKEY PUBLICKEY PROJECTKEY ISSUEKEY"};
    static const Vocabulary secret_endings{
        "TOKEN PASSWORD PASSWD PASSPHRASE PASSCODE SECRET SECRETS SIGNATURE HMAC CREDENTIAL CREDENTIALS "
        "SESSION SESSIONID SESSID AUTHORIZATION AUTHENTICATION COOKIE CSRF XSRF JWT ASSERTION SAMLRESPONSE "
        "MNEMONIC APIKEY ACCESSKEY SECRETKEY PRIVATEKEY AUTHKEY SESSIONKEY SUBSCRIPTIONKEY LICENSEKEY "
        "SIGNINGKEY ENCRYPTIONKEY MASTERKEY CODEVERIFIER AUTHCODE AUTHORIZATIONCODE ACCESSCODE SECURITYCODE "
        "VERIFICATIONCODE VERIFYCODE CONFIRMATIONCODE ACTIVATIONCODE RECOVERYCODE BACKUPCODE RESETCODE "
        "INVITECODE DEVICECODE LOGINCODE SMSCODE OTPCODE MFACODE PINCODE CARDCODE SECURITYANSWER CARDNUMBER "
        "CARDNO CCNUMBER ACCOUNTNUMBER PASSPORTNUMBER SECURITYNUMBER PHONENUMBER TELEPHONE BIRTHDATE "
        "DATEOFBIRTH TAXID PASSWORT SEEDPHRASE RECOVERYPHRASE RECOVERYCODES BACKUPCODES ACCESSKEYID APIKEYS"};
    static const Vocabulary secret_words{
        "AUTH BEARER CREDS PASS PASSE PWD PW PSW SID SIG OTP TOTP PIN CVC CVV CSC SSN IBAN DOB PHONE MSISDN"};
    static const Vocabulary describing_words{
        "TYPE KIND NAME LABEL LENGTH COUNT URL URI METHOD MODE FORMAT ALGORITHM POLICY EXPIRES EXPIRY TTL "
        "TIMEOUT AT IN ENABLED REQUIRED STRENGTH"};
    static const Vocabulary passwords{"PASSWORD PASSWORDS PASSWD SECRET"};
    static const Vocabulary id_words{
        "ID IDS UID UUID GUID OID SKU SHA MD HASH DIGEST CHECKSUM ETAG COMMIT REF REV REVISION V VER VERSION "
        "CURSOR AFTER BEFORE SLUG BOUNDARY TRACE TRACEPARENT TRACESTATE"};
    static const Vocabulary doubtful_words{
        "KEY KEYS TICKET TOKENS MAC SIGN SAS NONCE ACCESS PRIVATE LICENSE INVITE RESET APPID"};

    constexpr std::size_t longest_read = 100;
    const std::string upper =
        environment_name(name.substr(name.size() - std::min(name.size(), longest_read)));
    const std::vector<std::string_view> words = telling_words(upper);
    if (words.empty()) return NameSense::none;
    std::string joined;
    for (const std::string_view word : words) joined += word;
    if (harmless_endings.has_end_of(joined)) return NameSense::id;
    if (secret_endings.has_end_of(joined) || secret_words.has(words.back())) return NameSense::secret;
    if (describing_words.has(words.back())) return NameSense::describing;
    if (passwords.has_any_of(words)) return NameSense::secret;
    if (id_words.has(words.back())) return NameSense::id;
    const bool is_doubtful = doubtful_words.has(words.back()) || joined == "CODE" ||
                             secret_endings.has_any_of(words) || secret_words.has_any_of(words);
    return is_doubtful ? NameSense::doubtful : NameSense::none;
}

std::optional<std::string> secret_name(std::string_view name, std::string_view value, FieldPlace place) {
    if (value.empty() || is_setting(value)) return std::nullopt;
    const NameSense sense = place == FieldPlace::path ? NameSense::id : sense_of(name);
    if (sense == NameSense::secret) return variable_called(name);
    const bool is_number = value.find_first_not_of("0123456789") == std::string_view::npos;
    // One long id in ten passes the check of a card's number.
    if (sense == NameSense::id && place != FieldPlace::path && is_number) return std::nullopt;
    if (const std::string_view kind = kind_of_secret(value); !kind.empty()) return std::string{kind};
    if (place == FieldPlace::path) return secret_segment(name, value);
    if (sense == NameSense::doubtful) {
        // A number is a key of a table, but a code of a login.
        const bool is_secret = is_number ? value.size() >= 6 && lowered(name) == "code" : could_be_key(value);
        if (is_secret || (place == FieldPlace::header && value.size() >= 6)) return variable_called(name);
    }
    if (sense != NameSense::id && is_random(value)) return token_name(name, place);
    return std::nullopt;
}

std::string token_name(std::string_view name, FieldPlace place) {
    if (place == FieldPlace::path) name = last_segment(name);
    // What came before may be an id, or a secret itself.
    const bool is_word = name.find_first_of("0123456789@%$") == std::string_view::npos;
    const std::string upper = is_word ? environment_name(name) : "";
    return upper.empty() ? "SECRET" : upper.ends_with("TOKEN") ? upper : upper + "_TOKEN";
}

std::string variable_called(std::string_view name) {
    static const std::set<std::string_view> of_the_shell{"HOME", "HOSTNAME", "LANG", "LANGUAGE", "MAIL",
                                                         "PATH", "SHELL",    "TERM", "USER"};
    const std::string upper = environment_name(name);
    return upper == "PWD" ? "PASSWORD" : of_the_shell.contains(upper) ? upper + "_VALUE" : upper;
}

std::string environment_name(std::string_view name) {
    std::string upper;
    unsigned char before = '_';
    for (const unsigned char c : name) {
        const bool starts_word =
            std::isalnum(before) == 0 || (std::isupper(c) != 0 && std::islower(before) != 0);
        before = c;
        if (std::isalnum(c) == 0) continue;
        if (upper.empty() ? std::isdigit(c) != 0 : starts_word) upper += '_';
        upper += static_cast<char>(std::toupper(c));
    }
    return upper;
}

std::string_view password_in_url(std::string_view url) {
    const std::string_view origin = loadgen::UrlParts{url}.origin;
    if (origin.empty()) return {};
    // People leave a slash or a hash in a password unencoded, which cuts the origin short and spoils it.
    std::string_view user = loadgen::parse_origin(origin) ? origin : url;
    if (user.find('@') == std::string_view::npos) return {};
    user = user.substr(0, user.rfind('@'));
    const std::size_t colon = user.find(':', origin.find("://") + 3);
    return colon == std::string_view::npos ? std::string_view{} : user.substr(colon + 1);
}

bool is_file_name(std::string_view text) {
    static const Vocabulary extensions{
        "html htm php asp aspx jsp js mjs min map css json xml txt csv pdf png jpg jpeg gif svg webp avif "
        "ico "
        "woff woff2 ttf wasm mp3 mp4 webm ts m3u8 ics zip gz tgz"};
    const std::size_t dot = text.rfind('.');
    return dot != std::string_view::npos && extensions.has(lowered(text.substr(dot + 1)));
}

}  // namespace layerbench
