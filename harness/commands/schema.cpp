#include <boost/json/serialize.hpp>

#include "harness/commands/command.hpp"
#include "harness/config/schemas.hpp"
#include "harness/output/json.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

struct SchemaOptions {
    std::string kind;

    void declare(Flags& flags) {
        flags.argument("KIND", kind, "Of which file").choices({"profile", "budgets", "result"});
    }
};

ExitCode run_schema(const SchemaOptions& options) {
    print(boost::json::serialize(options.kind == "profile"   ? profile_schema()
                                 : options.kind == "budgets" ? budgets_schema()
                                                             : result_schema()) +
          "\n");
    return ExitCode::ok;
}

}  // namespace

Command schema_command() {
    return {"schema", "Print the JSON Schema of a profile, of budgets or of a result", "profile",
            with_options(run_schema)};
}

}  // namespace layerbench
