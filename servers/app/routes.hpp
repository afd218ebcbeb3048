#pragma once

#include "probe/tracker/mutex.hpp"
#include "servers/service.hpp"

// The routes that need no store and no upstream.
namespace layerbench::servers::app {

/// GET / and /plaintext
Reply plaintext(Exchange& exchange, Responder& responder);
/// GET /json
Reply json_greeting(Exchange& exchange, Responder& responder);
/// GET /bytes/{count}
Reply bytes(Exchange& exchange, Responder& responder);
/// POST /upload
Reply upload(Exchange& exchange, Responder& responder);
/// POST /layerbench.Echo/Say: sends the body back, which for gRPC is the message.
Reply echo(Exchange& exchange, Responder& responder);

/// GET /delay/{ms}: waits, and leaves the reactor free.
Reply delay(Exchange& exchange, Responder& responder);
/// GET /stall/{ms}: blocks the reactor.
Reply stall(Exchange& exchange, Responder& responder);
/// GET /hold/{ms}: blocks the reactor while it holds `lock`.
Reply hold(probe::Mutex& lock, Exchange& exchange, Responder& responder);

}  // namespace layerbench::servers::app
