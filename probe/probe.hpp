#pragma once

// Contexts, recorders, snapshots and the runner. Adapters have headers of their own.
#include "context.hpp"
#include "runner.hpp"
