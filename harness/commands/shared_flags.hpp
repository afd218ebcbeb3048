#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "harness/commands/flags.hpp"
#include "harness/config/selection.hpp"

// The flags that several commands have.
namespace layerbench {

/// What to measure, and where to save the result.
struct JobOptions {
    Selection selection;
    std::optional<std::string> json;
    std::optional<std::string> html;
    bool strict = false;

    void declare_link(Flags& flags);

    /// Those, the load settings, --json and --html.
    void declare_load(Flags& flags);
    void declare_request(Flags& flags);
    /// Returns each way to name it.
    std::vector<Flag> declare_server(Flags& flags, const std::string& help);
    /// All three of those, and the profiles.
    std::vector<Flag> declare_workload(Flags& flags);
    /// All of those, and --url.
    void declare_subject(Flags& flags);
    void declare_rungs(Flags& flags);
    void declare_remote(Flags& flags);
    void declare_strict(Flags& flags);

    /// The selected profiles, each checked, so that bad input is refused before anything is measured.
    [[nodiscard]] std::vector<Profile> checked_profiles() const;
};

struct MaxTimeFlag {
    std::string typed = "60s";

    void declare(Flags& flags, const std::string& help);
    [[nodiscard]] Duration parse(Duration least) const;
};

struct JournalFlag {
    std::string file = "layerbench-journal.toml";

    void declare(Flags& flags);
};

struct NoteFlags {
    std::optional<std::string> note;
    JournalFlag journal;

    void declare(Flags& flags);
};

/// A flag that sets `command` to one that names an image.
Flag declare_image(Flags& flags, const std::string& name, std::optional<std::string>& command,
                   const std::string& help);

/// --base or --head, and its twin for an image.
void declare_side(Flags& flags, const std::string& name, std::optional<std::string>& command,
                  const std::string& help);

void refuse_empty_base(const std::optional<std::string>& command);

void declare_allow_different_reply(Flags& flags, bool& allowed);
void declare_instructions(Flags& flags, bool& instructions,
                          const std::string& help = "Count instructions too, with valgrind");

}  // namespace layerbench
