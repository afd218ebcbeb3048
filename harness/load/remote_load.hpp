#pragma once

#include "harness/load/load_source.hpp"
#include "harness/load/remote_generators.hpp"
#include "harness/subject/server.hpp"

namespace layerbench {

/// The generators of --load-via, with the connections to one server shared out among them.
class RemoteLoad final : public LoadSource {
public:
    /// Returns once each connection has logged in.
    RemoteLoad(Server& server, RemoteGenerators& generators);

    void warm_up(Duration time) override;

    /// Its time runs from the first generator's start to the last one's end.
    LoadReport run(const loadgen::Burst& burst) override { return run(burst, {}); }

    /// Closes the connections.
    void finish() override;

private:
    using Parts = std::vector<std::pair<const RemoteGenerator*, RemoteTally>>;

    LoadReport run(const loadgen::Burst& burst, const std::string& advice_if_refused);
    void start(const loadgen::Burst& burst);
    Parts collect(Duration expected);
    loadgen::Tally merged(const Parts& parts, const std::string& advice_if_refused);
    [[nodiscard]] std::string advice_on_listening() const;

    Server& server_;
    RemoteGenerators& generators_;
};

}  // namespace layerbench
