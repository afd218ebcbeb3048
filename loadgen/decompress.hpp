#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace layerbench::loadgen {

enum class Decompressed { whole, unknown_coding, corrupt, too_large };

/// Appends what `bytes` hold to `out`, which may not grow beyond `limit`. `coding` is a name from
/// Content-Encoding or grpc-encoding.
Decompressed decompress(std::string_view coding, std::string_view bytes, std::string& out, std::size_t limit);

}  // namespace layerbench::loadgen
