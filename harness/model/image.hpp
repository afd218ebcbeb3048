#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/placeholders.hpp"

namespace layerbench {

struct Volume {
    std::string source;  ///< A path on the host, or the name of a volume. Empty for one without.
    std::string target;
    bool is_read_only = false;
    bool is_shared = false;  ///< One service writes it, and another mounts it.

    friend bool operator==(const Volume&, const Volume&) = default;
};

/// What a compose file says of one service, in the terms of `docker run`.
struct Service {
    std::string name;
    std::string image;
    std::vector<std::string> build;  ///< The arguments of `docker build`, if the file builds it.
    std::vector<std::string> options;
    std::vector<std::string> entrypoint;
    std::vector<std::string> command;
    std::vector<std::string> health;  ///< Succeeds in the container once it can be used.
    Environment environment;
    std::vector<std::uint16_t> ports;
    std::vector<std::string> aliases;
    bool on_host_network = false;
    std::vector<Volume> volumes;

    friend bool operator==(const Service&, const Service&) = default;
};

/// What the engine says of an image.
struct PinnedImage {
    std::string id;
    std::vector<std::uint16_t> ports;  ///< Exposed, on TCP, lowest first.
    Environment environment;
    std::vector<std::string> health;

    friend bool operator==(const PinnedImage&, const PinnedImage&) = default;
};

struct ImageSpec {
    std::string name;                  ///< It goes before the service's.
    std::vector<std::string> options;  ///< For `docker run`.
    Service service;
    std::optional<PinnedImage> pinned;  ///< A tag may move, so from then on only its id is used.

    [[nodiscard]] std::string title() const {
        return name.empty() ? "service " + service.name : "image " + name;
    }

    /// Those on which it is meant to listen, the likeliest first.
    [[nodiscard]] const std::vector<std::uint16_t>& ports() const {
        return service.ports.empty() ? pinned.value().ports : service.ports;
    }

    friend bool operator==(const ImageSpec&, const ImageSpec&) = default;
};

}  // namespace layerbench
