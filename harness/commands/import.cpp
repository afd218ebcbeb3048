#include "harness/import/import.hpp"

#include <fmt/format.h>

#include <iostream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/commands/command.hpp"
#include "harness/import/readers.hpp"
#include "harness/model/escaping.hpp"
#include "harness/system/files.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

struct ImportOptions {
    std::string file;
    std::optional<std::string> format;
    std::optional<std::string> output;

    void declare(Flags& flags) {
        std::vector<std::string> names;
        for (const ImportFormat& each : import_formats()) names.push_back(each.name);
        flags.argument("FILE", file,
                       "An access log, a HAR or .http file, a Postman collection, OpenAPI, URLs or curl "
                       "commands; - for standard input");
        flags.text("--format", "FORMAT", format, "Which of those it is (by its looks)").choices(names);
        flags.text("--output", "FILE", output, "Where to write the profile (standard output)");
    }
};

ExitCode run_import(const ImportOptions& options) {
    if (options.output) {
        if (std::error_code ignored;
            fs::is_regular_file(*options.output, ignored) && fs::file_size(*options.output) > 0)
            throw UsageError{*options.output +
                             " exists, and import never overwrites a file. Name another, or move it away."};
        require_writable(*options.output);
    }
    Imported imported = import_traffic(options.file, options.format);
    if (options.output) {
        write_atomically(*options.output, imported.profile);
        const fs::path saved{*options.output};
        imported.summary += fmt::format(
            "Wrote {}. Next: layerbench ladder --profile {}\n", saved.string(),
            shell_quote(saved.has_parent_path() || saved.has_extension() ? saved.string()
                                                                         : "./" + saved.string()));
    } else {
        print(imported.profile);
    }
    std::cerr << printable(imported.summary);
    return ExitCode::ok;
}

}  // namespace

Command import_command() {
    return {"import", "Write a profile from a log, a recording or an API description",
            "access.log --output traffic.toml", with_options(run_import)};
}

}  // namespace layerbench
