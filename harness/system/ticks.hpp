#pragma once

#include "base/time.hpp"

namespace layerbench {

/// The kernel's timer tick is charged to whoever is running, and in a virtual machine it costs as much as a
/// few requests. So if the next would fall within `time` from now, this polls until it has passed. Work that
/// takes most of the gap between two ticks cannot avoid them, and does not wait.
void avoid_tick(Duration time);

}  // namespace layerbench
