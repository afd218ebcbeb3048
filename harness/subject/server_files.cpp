#include "harness/subject/server_files.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "harness/model/placeholders.hpp"
#include "harness/system/certificates.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

std::string placeholder_text(const ServerSpec& spec) {
    std::string text = spec.command + "\n" + spec.setup;
    for (const auto& [name, value] : spec.environment) text += "\n" + value;
    for (const std::string& option : spec.image.options) text += "\n" + option;
    return spec.template_file ? text + "\n" + try_read(*spec.template_file).value_or("") : text;
}

std::map<std::string, std::string> key_files_for(std::string_view text) {
    std::map<std::string, std::string> files;
    for (std::size_t at = text.find("{cert"); at != std::string_view::npos; at = text.find("{cert", at + 1)) {
        const std::string name{text.substr(at + 1, text.find_first_of("} \n", at) - at - 1)};
        if ((at > 0 && text[at - 1] == '$') || (name != "cert" && !name.starts_with("cert."))) continue;
        const std::string type = name == "cert" ? usual_key_type : name.substr(5);
        if (!is_key_type(type)) {
            throw UsageError{
                fmt::format("{{{}}} names no type of key. Use p-256, p-384, p-521, ed25519, ed448, or "
                            "rsa-2048 to rsa-8192.",
                            name)};
        }
        files[name] = throwaway_pair(type).certificate;
        files["key" + name.substr(4)] = throwaway_pair(type).key;
    }
    if (!files.empty() && !files.contains("key") && has_placeholder(text, "key"))
        throw UsageError{fmt::format("{{key}} is the key of {{cert}}. With {{{}}}, write {{{}}}.",
                                     files.begin()->first, files.rbegin()->first)};
    return files;
}

}  // namespace layerbench
