#include "harness/commands/command.hpp"
#include "harness/config/values.hpp"
#include "harness/load/remote_worker.hpp"

namespace layerbench {
namespace {

struct GenerateOptions {
    std::string address;
    std::string port;
    std::string token;

    void declare(Flags& flags) {
        flags.argument("ADDRESS", address, "The harness's address");
        flags.argument("PORT", port, "The port to call back to");
        flags.argument("TOKEN", token, "What the harness knows this generator by");
    }
};

ExitCode run_generate(const GenerateOptions& options) {
    work_for_harness({parse_option("ADDRESS", [&] { return parse_address(options.address); }),
                      parse_option("PORT", [&] { return parse_port(options.port); })},
                     options.token);
    return ExitCode::ok;
}

}  // namespace

Command generate_command() {
    return {.name = "generate",
            .purpose = "The far end of --load-via, which runs it",
            .example = "192.0.2.1 40000 TOKEN",
            .declare = with_options(run_generate),
            .hidden = true};
}

}  // namespace layerbench
