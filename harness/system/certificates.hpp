#pragma once

#include <string>

namespace layerbench {

/// A self-signed certificate for localhost, and its key, as PEM.
struct KeyPair {
    std::string certificate;
    std::string key;
};

inline constexpr const char* usual_key_type = "p-256";

/// Whether a pair can be made of this type: p-256, p-384, p-521, ed25519, ed448, or rsa- and its bits.
bool is_key_type(const std::string& type);

/// The same pair each time in one process, and never saved.
const KeyPair& throwaway_pair(const std::string& type);

}  // namespace layerbench
