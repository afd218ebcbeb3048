#pragma once

#include "harness/model/image.hpp"
#include "harness/system/process.hpp"

// The container engine, through its own command line.
namespace layerbench {

/// What LAYERBENCH_ENGINE names, else docker, else podman. Throws UsageError if there is none.
const std::string& engine();

Captured ask_engine(std::vector<std::string> arguments);

/// Finds the image, after building it if a compose file says how. It does nothing for one that is pinned, and
/// pulls nothing.
void pin(ImageSpec& image, const Placeholders& values = {});

/// The project in YAML, with its variables, anchors and paths resolved.
std::string resolved_compose_file(const fs::path& file);

/// From the form that images and compose files have it in. Empty for none.
std::vector<std::string> health_command(std::vector<std::string> test);

}  // namespace layerbench
