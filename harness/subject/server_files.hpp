#pragma once

#include "harness/model/profile.hpp"

// The placeholders that stand for files in a server's own folder.
namespace layerbench {

/// All of a spec's texts that may hold placeholders, its template's too.
std::string placeholder_text(const ServerSpec& spec);

/// The throwaway certificates and keys that a text asks for: what each placeholder's file holds. `{key}` is
/// one only beside its `{cert}`, since it is a common word in a template.
std::map<std::string, std::string> key_files_for(std::string_view text);

}  // namespace layerbench
