#pragma once

#include "harness/model/image.hpp"
#include "harness/system/process.hpp"

namespace layerbench {

/// How one container of an image is to run.
struct ContainerPlan {
    std::string arguments;  ///< Words for a shell, in place of the image's own. Empty to keep those.
    std::vector<std::string> options;
    Environment environment;
    std::map<std::string, fs::path> mounts;  ///< By where they are in the container.
    std::vector<int> cpus;
    fs::path side_folder;  ///< For the volumes that the containers of one side share.
    bool on_host_network = false;
};

/// One run of an image. Its `launch` runs the engine's client, whose status and output are the container's.
/// The client's supervisor removes the container, so that none is left, however the harness ends.
class Container {
public:
    /// The image must be pinned. `values` fill in its options.
    Container(const ImageSpec& image, ContainerPlan plan, const Placeholders& values);

    [[nodiscard]] const Launch& launch() const { return launch_; }

    /// Returns the id of its first process on this host; nothing if it has already ended, or never started.
    std::optional<pid_t> wait_for_start(Process& client, Duration limit);

    /// Its first process, unless it shares our network.
    [[nodiscard]] pid_t own_network() const { return own_network_; }

    /// At which the host and other containers reach it. Empty where it has none.
    [[nodiscard]] const std::string& address() const { return address_; }

    /// Runs a command in it.
    [[nodiscard]] Launch inside(std::vector<std::string> command) const;

    /// Tells its first process to end, as `docker stop` does.
    void terminate() const;

private:
    std::string name_;
    ScratchDir folder_;
    std::optional<MemoryFile> variables_;
    Launch launch_;
    pid_t own_network_ = 0;
    std::string address_;
};

/// Copies the programs and libraries that these processes have mapped, each to its own path below `target`.
void copy_code_of(const std::vector<pid_t>& processes, const fs::path& target);

}  // namespace layerbench
