#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/text.hpp"
#include "harness/model/result.hpp"
#include "harness/system/process.hpp"
#include "tests/support/paths.hpp"

namespace layerbench::testing {

using ::testing::HasSubstr;
using ::testing::Not;

struct Outcome {
    int exit = -1;
    std::string out;
    std::string err;
    std::string json;  ///< Empty if none was written.
    Result result;

    /// A server, a figure or a contrast of the first run.
    [[nodiscard]] const ServerResult& server(const std::string& name = "app") const;
    [[nodiscard]] const Figure& figure(Metric metric, const std::string& name = "app") const;
    [[nodiscard]] const Contrast& contrast(Metric metric, const std::string& head = "head") const;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// The message of the first problem of this code; empty if there is none.
std::string problem(const Result& result, ProblemCode code);

/// `--server 'COMMAND'`, with a space on each side.
std::string server_option(const std::string& command, const std::string& option = "--server");

/// A folder in which to use layerbench as a user would, with a cache of its own.
class Workspace {
public:
    Workspace();

    /// Runs a shell command in which `layerbench` is on the PATH.
    [[nodiscard]] Outcome shell(const std::string& command) const;

    /// The same, and throws if it fails.
    void must(const std::string& command) const;

    /// Runs a measuring command, and reads its JSON result. Fails the test unless the saved samples
    /// give the saved figures, notes and verdict again.
    [[nodiscard]] Outcome layerbench(const std::string& arguments) const;

    [[nodiscard]] Launch launch(const std::string& command) const;

    void write(const std::string& name, std::string_view bytes) const;
    [[nodiscard]] std::string read(const std::string& name) const;

    /// Holds the working folder, the cache and the temporary folder.
    [[nodiscard]] const fs::path& root() const { return root_.path(); }
    [[nodiscard]] fs::path path() const { return root() / "my project"; }

    Environment environment;

private:
    ScratchDir root_;
};

}  // namespace layerbench::testing
