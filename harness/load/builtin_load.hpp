#pragma once

#include "harness/load/load_source.hpp"
#include "harness/subject/server.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {

/// The built-in generator, in this process. It keeps its connections open between bursts.
class BuiltinLoad final : public LoadSource {
public:
    /// Returns once each connection has logged in, and has its handshakes behind it.
    explicit BuiltinLoad(Server& server, Connections connections = Connections::all);

    /// The same on some of the profile's connections, which are opened one after another.
    BuiltinLoad(Server& server, unsigned connections);

    void warm_up(Duration time) override { tally({.time = time}); }
    LoadReport run(const loadgen::Burst& burst) override;

    /// `run`, with all that the generator counted.
    loadgen::Tally tally(const loadgen::Burst& burst);

private:
    void get_ready();
    loadgen::Tally checked(loadgen::Tally tally);

    Server& server_;
    loadgen::Generator generator_;
};

}  // namespace layerbench
