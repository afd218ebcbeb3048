#include "tests/support/paths.hpp"

#include "base/text.hpp"
#include "harness/system/installation.hpp"

namespace layerbench::testing {

std::filesystem::path source_file(const std::string& relative) {
    return std::filesystem::path{SOURCE_DIR} / relative;
}

std::filesystem::path built_file(const std::string& relative) {
    return std::filesystem::path{BUILD_DIR} / relative;
}

std::string specimen(const std::string& name_and_arguments) {
    return shell_quote(built_file("specimens").string()) + "/" + name_and_arguments;
}

bool has_chromium() {
    const auto program = find_program("chromium");
    return program && !program->string().starts_with("/snap/");
}

std::string bundled(const std::string& arguments) {
    return shell_quote(built_file("bin/layerbench-server").string()) + " " + arguments;
}

}  // namespace layerbench::testing
