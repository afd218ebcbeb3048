#pragma once

#include "harness/trial/server.hpp"

namespace layerbench {

/// Loads the server with wrk for one turn, and refuses what wrk's totals show to be wrong.
Turn run_wrk(Server& server, const Conditions& conditions);

/// wrk matches no reply to its request and reports no unanswered one. This has the built-in
/// generator check the same process afterwards, for as long again if wrk met socket errors.
void vouch_for_wrk(Server& server, const Turn& turn);

}  // namespace layerbench
