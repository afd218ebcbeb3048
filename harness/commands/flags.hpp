#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

// CLI11 is slow to compile, so only cli.cpp includes it, and these are defined there.
namespace layerbench {

/// A flag that has been declared.
class Flag {
public:
    explicit Flag(CLI::Option* option) : option_{option} {}

    Flag group(const std::string& heading);
    Flag choices(const std::vector<std::string>& values);
    Flag needs(Flag other);
    Flag excludes(Flag other);

private:
    CLI::Option* option_;
};

/// Declares one command's flags. Each fills in its variable when the command line is parsed.
class Flags {
public:
    explicit Flags(CLI::App& command) : command_{command} {}

    Flag call(const std::string& name, const std::string& value_name,
              const std::function<void(const std::string&)>& take, const std::string& help);

    /// `Text` is a string, or an optional one.
    template <typename Text>
    Flag text(const std::string& name, const std::string& value_name, Text& value, const std::string& help) {
        return call(
            name, value_name, [&value](const std::string& given) { value = given; }, help);
    }

    Flag repeatable(const std::string& name, const std::string& value_name, std::vector<std::string>& values,
                    const std::string& help);
    Flag toggle(const std::string& name, bool& value, const std::string& help);

    /// A required argument that has no flag.
    Flag argument(const std::string& name, std::string& value, const std::string& help);

    /// Any number of them, which may be none.
    void arguments(const std::string& name, std::vector<std::string>& values, const std::string& help);

private:
    CLI::App& command_;
};

}  // namespace layerbench
