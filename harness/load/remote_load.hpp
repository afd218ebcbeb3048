#pragma once

#include "harness/load/load_source.hpp"
#include "harness/load/remote_generators.hpp"
#include "harness/subject/server.hpp"

namespace layerbench {

/// The generators of --load-via, with the connections to one server shared out among them.
class RemoteLoad final : public LoadSource {
public:
    RemoteLoad(Server& server, RemoteGenerators& generators);

    void warm_up(Duration time) override;

    /// Its time runs from the first generator's start to the last one's end.
    LoadReport run(const loadgen::Burst& burst) override { return run(burst, {}); }

    /// Closes the connections.
    void finish() override;

private:
    LoadReport run(const loadgen::Burst& burst, const std::string& advice_if_refused);
    void start(const loadgen::Burst& burst);

    Server& server_;
    RemoteGenerators& generators_;
};

}  // namespace layerbench
