#include "harness/output/journal.hpp"

#include "harness/commands/command.hpp"
#include "harness/commands/shared_flags.hpp"
#include "harness/config/journal_file.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

ExitCode run_journal(const JournalFlag& journal) {
    print(render_journal(read_journal(journal.file), journal.file));
    return ExitCode::ok;
}

}  // namespace

Command journal_command() {
    return {"journal", "Past experiments, kept and reverted", "| grep -i allocator",
            with_options(run_journal)};
}

}  // namespace layerbench
