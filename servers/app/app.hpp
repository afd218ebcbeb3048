#pragma once

#include <cstddef>
#include <memory>

#include "servers/app/settings.hpp"
#include "servers/service.hpp"

namespace layerbench::servers::app {

inline constexpr RequestLimits limits{8 * 1024, std::uint64_t{1} << 20};

/// The bundled application: its routes behind its middleware.
std::shared_ptr<Service> make_app(const Settings& settings);

}  // namespace layerbench::servers::app
