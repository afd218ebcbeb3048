#include <csignal>
#include <iostream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/commands/cli.hpp"
#include "harness/model/escaping.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stops.hpp"

namespace {

int fail(layerbench::ExitCode code, const char* message) {
    std::cerr << "layerbench: " << layerbench::printable(message) << '\n';
    return static_cast<int>(code);
}

}  // namespace

int main(int argc, char** argv) {
    using namespace layerbench;
    try {
        catch_interrupts();
        watch_for_stops();
        return static_cast<int>(run_command_line(argc, argv));
    } catch (const Interrupted& interrupted) {
        std::cerr << "layerbench: interrupted. What it had started has been stopped.\n";
        // Dying of the signal, once all is cleaned up, tells a calling shell to stop too.
        std::signal(interrupted.signal, SIG_DFL);
        std::raise(interrupted.signal);
        return 128 + interrupted.signal;
    } catch (const UsageError& error) {
        return fail(ExitCode::usage, error.what());
    } catch (const InvalidRun& error) {
        return fail(ExitCode::invalid, error.what());
    } catch (const std::exception& error) {
        return fail(ExitCode::harness_failed, error.what());
    }
}
