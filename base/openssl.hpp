#pragma once

#include <openssl/err.h>

#include <string>

namespace layerbench {

/// The reason for the first error that OpenSSL has on record for this thread. It forgets them all.
inline std::string take_openssl_error() {
    const char* reason = ::ERR_reason_error_string(::ERR_get_error());
    ::ERR_clear_error();
    return reason == nullptr ? "OpenSSL gave no reason" : reason;
}

}  // namespace layerbench
