#include "harness/system/engine.hpp"

#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/value_to.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/model/problem.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

std::string find_engine() {
    const char* named = std::getenv("LAYERBENCH_ENGINE");
    if (named != nullptr && *named != '\0') return named;
    for (const char* name : {"docker", "podman"}) {
        if (find_program(name)) return name;
    }
    throw UsageError{
        "an image needs Docker or Podman, and neither is installed. Run: sudo apt-get install docker.io"};
}

void require_engine() {
    const Captured answer = ask_engine({"ps", "--quiet"});
    if (answer.ok) return;
    throw UsageError{fmt::format("{} does not answer: {}\n{}", engine(), answer.errors,
                                 lowered(answer.errors).find("permission denied") != std::string::npos
                                     ? "Run layerbench as root, or join the group docker."
                                     : "Start the engine, and check DOCKER_HOST.")};
}

std::string build_image(const Service& service) {
    require_engine();
    std::vector<std::string> arguments{"build", "--quiet", "--force-rm"};
    arguments.insert(arguments.end(), service.build.begin(), service.build.end());
    const Captured built = ask_engine(arguments);
    if (built.ok) return std::string{trimmed(built.output)};
    throw InvalidRun{
        {.code = ProblemCode::build_failed,
         .message = fmt::format("The image of the service {} did not build. Try: {} compose build",
                                service.name, engine()),
         .output = built.errors}};
}

std::vector<std::string> texts_at(const boost::json::value& image, std::string_view pointer) {
    boost::system::error_code absent;
    const boost::json::value* list = image.find_pointer(pointer, absent);
    return list != nullptr && list->is_array() ? boost::json::value_to<std::vector<std::string>>(*list)
                                               : std::vector<std::string>{};
}

PinnedImage read_image(const boost::json::value& image) {
    PinnedImage pinned{.id = std::string{image.at("Id").as_string()},
                       .health = health_command(texts_at(image, "/Config/Healthcheck/Test"))};
    for (const std::string& variable : texts_at(image, "/Config/Env"))
        pinned.environment[variable.substr(0, variable.find('='))] = variable.substr(variable.find('=') + 1);
    boost::system::error_code absent;
    if (const auto* ports = image.find_pointer("/Config/ExposedPorts", absent);
        ports != nullptr && ports->is_object()) {
        for (const auto& port : ports->get_object()) {
            if (!port.key().ends_with("/udp"))
                pinned.ports.push_back(static_cast<std::uint16_t>(std::atoi(port.key_c_str())));
        }
    }
    std::ranges::sort(pinned.ports);
    return pinned;
}

}  // namespace

const std::string& engine() {
    static const std::string name = find_engine();
    return name;
}

Captured ask_engine(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), engine());
    return capture({std::move(arguments)});
}

void pin(ImageSpec& image, const Placeholders& values) {
    if (image.pinned) return;
    const std::string name = !image.name.empty()           ? fill_text(image.name, values)
                             : image.service.build.empty() ? image.service.image
                                                           : build_image(image.service);
    const Captured found = ask_engine({"image", "inspect", "--", name});
    if (!found.ok) {
        require_engine();
        throw UsageError{
            fmt::format("there is no image {0} on this host. Check its name, build it, or run: {1} pull {0}",
                        shell_quote(name), engine())};
    }
    image.pinned = read_image(boost::json::parse(found.output).at(0));
}

std::string resolved_compose_file(const fs::path& file) {
    if (!fs::is_regular_file(file))
        throw UsageError{file.string() + " does not exist. Name your compose file."};
    Launch launch{.arguments = {engine(), "compose"}, .environment = {{"COMPOSE_PROFILES", "*"}}};
    if (!ask_engine({"compose", "version"}).ok) launch.arguments = {"docker-compose"};
    if (launch.arguments.size() == 1 && !find_program("docker-compose"))
        throw UsageError{
            "a compose file is read by Compose, which is not installed. Run: sudo apt-get install "
            "docker-compose"};
    launch.arguments.insert(launch.arguments.end(), {"--file", file, "config"});
    Captured resolved = capture(launch);
    if (!resolved.ok)
        throw UsageError{
            fmt::format("Compose cannot read {}. Mend that:\n{}", file.string(), resolved.errors)};
    return std::move(resolved.output);
}

std::vector<std::string> health_command(std::vector<std::string> test) {
    if (test.size() < 2) return {};
    return test[0] == "CMD-SHELL" ? in_shell(test[1]) : std::vector(test.begin() + 1, test.end());
}

}  // namespace layerbench
