// A server that is an image: its network, its files, and the tools that watch it from outside.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/subject/server.hpp"
#include "harness/subject/server_files.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

constexpr Duration patience_for_engine = 60s;

bool is_traced(const ProcessTree& tree) {
    return std::ranges::all_of(tree.processes(), [](pid_t process) {
        return std::ranges::all_of(threads_of(process), [&](pid_t thread) {
            const auto status = try_read(fmt::format("/proc/{}/task/{}/status", process, thread));
            return number_in_field(status.value_or(""), "TracerPid") != 0;
        });
    });
}

}  // namespace

/// It gets a network of its own, so that its fixed port is in nobody's way, unless it is given a port of the
/// host's to serve on or to connect to.
void Server::start_container(const Launch& launch, std::vector<fs::path> folders) {
    const ServerSpec& spec = subject_.spec;
    const ImageSpec& image = spec.image;
    const std::string text = placeholder_text(spec);
    const bool takes_port = has_placeholder(text, "port");
    ContainerPlan plan{.arguments = fill_command(spec.command, values_),
                       .options = dependencies_.host_options(),
                       .environment = launch.environment,
                       .cpus = launch.cpus,
                       .side_folder = dependencies_.folder(),
                       .on_host_network = takes_port || dependencies_.are_on_host_for(text)};
    if (!takes_port && !spec.port && !image.ports().empty()) endpoint_.port = image.ports().front();
    const bool has_own_port = !image.ports().empty() || image.pinned->environment.contains("PORT") ||
                              image.service.environment.contains("PORT");
    if (!takes_port && has_own_port && !spec.environment.contains("PORT")) plan.environment.erase("PORT");
    if (!takes_port && !spec.port && !endpoint_.is_unix() && image.ports().size() > 1)
        note(ProblemCode::adjusted,
             fmt::format("It has the ports {}, and the first that listens got the load. "
                         "To choose, set server.port.",
                         fmt::join(image.ports(), " and ")));
    folders.push_back(own_folder());
    for (const fs::path& folder : folders) plan.mounts[folder] = folder;

    process_.emplace(container_.emplace(image, plan, values_).launch());
    const auto first = container_->wait_for_start(*process_, patience_for_engine);
    if (!first) {
        check_alive();
        fail(ProblemCode::not_listening,
             "was not started by its engine within a minute. See the engine's log.");
    }
    tree_ = ProcessTree::within(*first);
    endpoint_.network_of = container_->own_network();
}

void Server::reach_container() {
    if (endpoint_.network_of == 0 || endpoint_.is_unix() || !endpoint_.is_loopback() ||
        loadgen::may_enter_network_of(endpoint_.network_of))
        return;
    if (container_->address().empty())
        fail(ProblemCode::not_listening,
             "has a network that only root may enter. Run layerbench as root; or pass it {port}, which puts "
             "it on "
             "the host's network.");
    endpoint_.address = container_->address();
    note(ProblemCode::adjusted,
         "Only root may enter its network, so the load crossed the engine's bridge, with no proxy or NAT. "
         "Its CPU "
         "per request includes that, and it must listen on all its addresses.");
}

void Server::attach_tracer(std::vector<std::string> tracer) {
    for (const pid_t process : tree_->processes())
        tracer.insert(tracer.end(), {"-p", std::to_string(process)});
    tracer_.emplace(Launch{.arguments = tracer, .cpus = tree_->allowed_cpus()});
    for (const auto deadline = Clock::now() + 10s; !is_traced(*tree_); pause_for(2ms)) {
        if (tracer_->is_down() || Clock::now() > deadline)
            problems_.fail(ProblemCode::server_exited, subject_.name,
                           tracer.front() + " could not attach to it.", tracer_->stop());
    }
    tree_->settle(100ms);
}

}  // namespace layerbench
