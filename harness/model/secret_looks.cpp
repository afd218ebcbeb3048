#include "harness/model/secret_looks.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"
#include "harness/model/credentials.hpp"

namespace layerbench {
namespace {

/// Anything longer that looks random is a file in base64.
constexpr std::size_t longest_random_key = 512;

enum class Letter { lower, upper, digit, other };

Letter letter_of(char c) {
    if (c >= 'a' && c <= 'z') return Letter::lower;
    if (c >= 'A' && c <= 'Z') return Letter::upper;
    return c >= '0' && c <= '9' ? Letter::digit : Letter::other;
}

std::size_t count_of(Letter letter, std::string_view text) {
    return std::ranges::count(text, letter, letter_of);
}

bool is_alphanumeric_but_for(std::string_view signs, std::string_view text) {
    return std::ranges::all_of(text, [&](char c) {
        return letter_of(c) != Letter::other || signs.find(c) != std::string_view::npos;
    });
}

bool has_key_alphabet(std::string_view text) {
    const std::string_view unpadded = text.substr(0, text.find_last_not_of('=') + 1);
    return is_alphanumeric_but_for("-_+/.~", unpadded) && !is_file_name(text);
}

/// How often the kind of character changes, other than after a word's capital.
std::size_t changes_in(std::string_view text) {
    std::size_t changes = 0;
    for (std::size_t at = 1; at < text.size(); ++at) {
        const Letter was = letter_of(text[at - 1]);
        const Letter is = letter_of(text[at]);
        const bool is_capital = was == Letter::upper && is == Letter::lower;
        if (was != is && was != Letter::other && is != Letter::other && !is_capital) ++changes;
    }
    return changes;
}

/// Those in runs of three small letters or more that have a vowel.
std::size_t letters_in_words(std::string_view text) {
    std::size_t letters = 0;
    while (!text.empty()) {
        const std::string_view run = text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
        if (run.size() >= 3 && run.find_first_of("aeiou") != std::string_view::npos) letters += run.size();
        text.remove_prefix(std::max<std::size_t>(run.size(), 1));
    }
    return letters;
}

bool is_web_token(std::string_view value) {
    return value.starts_with("eyJ") && std::ranges::count(value, '.') >= 2 && has_key_alphabet(value);
}

/// Issuers mark their keys, so that scanners can find them.
bool is_marked_key(std::string_view value) {
    constexpr std::array marks{"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_",      "sk-",
                               "ghp_",     "gho_",     "ghs_",     "ghu_",     "github_pat_", "glpat-",
                               "xoxb-",    "xoxp-",    "xapp-",    "AKIA",     "ASIA",        "AIza",
                               "ya29.",    "SG.",      "npm_",     "hf_",      "shpat_",      "pypi-"};
    return value.size() >= 16 &&
           std::ranges::any_of(marks, [&](const char* mark) { return value.starts_with(mark); }) &&
           has_key_alphabet(value) && count_of(Letter::digit, value) + count_of(Letter::upper, value) > 4;
}

bool is_email_address(std::string_view value) {
    const std::size_t at = value.find('@');
    if (at == 0 || at == std::string_view::npos || value.find_first_of(" /:=&?,;<>\"\n") != std::string::npos)
        return false;
    std::string_view domain = value.substr(at + 1);
    while (is_file_name(domain)) domain = domain.substr(0, domain.rfind('.'));  // As in logo@2x.png.
    const std::string_view top = domain.substr(domain.rfind('.') + 1);
    return top.size() >= 2 && top.size() < domain.size() && count_of(Letter::digit, top) == 0;
}

std::string without_gaps(std::string_view value) {
    std::string packed{value};
    std::erase_if(packed, [](char c) { return c == ' ' || c == '-'; });
    return packed;
}

/// By its issuer's first digit, its length and Luhn's check.
bool is_card_number(std::string_view value) {
    if (value.size() < 14 || value.find_first_not_of("0123456789 -") != std::string_view::npos) return false;
    const std::string digits = without_gaps(value);
    const std::string_view issuers = digits.size() == 16 ? "23456" : digits.size() / 2 == 7 ? "3" : "";
    if (issuers.find(digits[0]) == std::string_view::npos) return false;
    int sum = 0;
    for (std::size_t at = 0; at < digits.size(); ++at) {
        const int term = (digits[digits.size() - 1 - at] - '0') * (at % 2 == 0 ? 1 : 2);
        sum += term / 10 + term % 10;
    }
    return sum % 10 == 0;
}

/// By the check of ISO 13616.
bool is_iban(std::string_view value) {
    if (value.size() < 15 || value.size() > 42 || count_of(Letter::upper, value.substr(0, 2)) != 2 ||
        count_of(Letter::digit, value.substr(2, 2)) != 2 || !is_alphanumeric_but_for(" ", value) ||
        count_of(Letter::lower, value) > 0)
        return false;
    const std::string packed = without_gaps(value);
    int rest = 0;
    for (const char c : packed.substr(4) + packed.substr(0, 4))
        rest = (letter_of(c) == Letter::digit ? rest * 10 + c - '0' : rest * 100 + c - 'A' + 10) % 97;
    return rest == 1;
}

bool is_phone_number(std::string_view value) {
    if (!value.starts_with('+') || value.find_first_not_of("0123456789 -()", 1) != std::string_view::npos)
        return false;
    const std::size_t digits = count_of(Letter::digit, value);
    return digits >= 9 && digits <= 15;
}

bool is_social_security_number(std::string_view value) {
    return value.size() == 11 && value[3] == '-' && value[6] == '-' && count_of(Letter::digit, value) == 9;
}

}  // namespace

std::string_view kind_of_secret(std::string_view value) {
    if (is_web_token(value)) return "JWT";
    if (is_marked_key(value)) return "API_KEY";
    if (value.starts_with("-----BEGIN") && value.find("PRIVATE KEY") != std::string_view::npos)
        return "PRIVATE_KEY";
    if ((value.starts_with("Bearer ") || value.starts_with("Basic ")) &&
        could_be_key(value.substr(value.find(' ') + 1)))
        return "AUTHORIZATION";
    if (is_email_address(value)) return "EMAIL";
    if (is_card_number(value)) return "CARD_NUMBER";
    if (is_iban(value)) return "IBAN";
    if (is_phone_number(value)) return "PHONE";
    return is_social_security_number(value) ? "SSN" : "";
}

bool is_random_in_both_cases(std::string_view value) {
    // Of random letters and digits, over two in five are a change, and one in ten lies in a word.
    return value.size() >= 16 && value.size() <= longest_random_key && has_key_alphabet(value) &&
           count_of(Letter::upper, value) >= 3 && count_of(Letter::lower, value) >= 2 &&
           changes_in(value) * 5 >= value.size() && letters_in_words(value) * 5 < value.size() * 2;
}

bool is_random(std::string_view value) {
    if (is_random_in_both_cases(value)) return true;
    if (value.size() < 32 || value.size() > longest_random_key || !has_key_alphabet(value)) return false;
    return std::ranges::any_of(split(value, "-_+/=.~"), [](std::string_view run) {
        return run.size() >= 32 && count_of(Letter::digit, run) >= 2 && changes_in(run) * 8 >= run.size() &&
               (count_of(Letter::upper, run) == 0 || count_of(Letter::lower, run) == 0);
    });
}

bool could_be_key(std::string_view value) {
    return value.size() >= 6 && has_key_alphabet(value) &&
           (count_of(Letter::digit, value) > 0 ||
            (value.size() >= 12 && value.find('_') == std::string_view::npos));
}

bool could_be_path_token(std::string_view value) {
    const std::size_t digits = count_of(Letter::digit, value);
    if (digits == value.size()) return digits >= 6;
    return value.size() >= 8 && is_alphanumeric_but_for("-_+=.~:", value) &&
           (digits >= 2 || (value.size() >= 16 && letters_in_words(value) * 2 < value.size()));
}

}  // namespace layerbench
