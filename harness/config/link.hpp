#pragma once

#include "harness/model/profile.hpp"

// What a profile's protocol makes of its requests and its connections.
namespace layerbench {

/// Makes a request one that the protocol can carry. For gRPC that frames its message.
void fit_to_protocol(RouteSpec& route, ProtocolKind protocol, bool is_login);

/// The settings for TLS, whether the profile asks for it or it is found later.
loadgen::TlsSettings tls_settings_of(const Profile& profile);

/// It has TLS only if the profile asks for it.
loadgen::Link link_of(const Profile& profile);

/// Refuses settings that do not go with the protocol, and TLS files that cannot be used.
void check_link(const Profile& profile);

}  // namespace layerbench
