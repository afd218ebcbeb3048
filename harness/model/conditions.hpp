#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/names.hpp"
#include "harness/model/protocols.hpp"

namespace layerbench {

BOOST_DEFINE_ENUM_CLASS(GeneratorKind, wrk, builtin)

/// How the requests of a fixed rate are spaced.
BOOST_DEFINE_ENUM_CLASS(Arrivals, even, poisson)

/// One route of a mix.
struct MixedRequest {
    std::string name;
    std::string method;
    std::string path;
    double share = 0;  ///< Of all requests, by the weights.
};

/// The request and load as they were really applied. `${NAME}` stays unexpanded. For a mix, the request is
/// the one with the most weight.
struct Conditions {
    std::string method;
    std::string path;
    std::map<std::string, std::string> headers;
    std::uint64_t body_bytes = 0;
    std::string body_hash;
    std::vector<MixedRequest> requests;
    std::optional<std::string> traffic_hash;  ///< Where there is more to the traffic than one request.
    unsigned connections = 0;
    unsigned pipeline = 0;
    std::optional<unsigned> requests_per_connection;
    unsigned threads = 0;
    unsigned load_threads = 0;
    double duration_s = 0;
    unsigned repeats = 0;
    std::optional<double> rate_per_second;
    GeneratorKind generator = GeneratorKind::wrk;
    std::vector<int> server_cpus;
    std::vector<int> load_cpus;
    std::vector<std::string> load_via;  ///< The commands that reached the generators, if they were elsewhere.
    ProtocolKind protocol = ProtocolKind::http1;
    unsigned streams = 1;
    bool tls = false;  ///< With `unix_socket`: of the subject, or of base.
    bool unix_socket = false;
    std::optional<Arrivals> arrivals;
    std::optional<bool> server_was_found;  ///< Already running, on CPUs of its own choice.

    std::optional<unsigned> connections_asked;  ///< Where `connections` had to be fewer.
    std::vector<std::string> own_rungs;         ///< Of a ladder or a gate, lowest first.
    std::string ceiling;                        ///< Of a ladder, where the user chose it.
    RetiredKeys retired;

    void offer(std::optional<double> rate, std::optional<Arrivals> spacing) {
        rate_per_second = rate;
        if (rate) arrivals = spacing.value_or(Arrivals::even);
    }
};

}  // namespace layerbench
