#include <cstdlib>

#include "tests/loadgen/read_frames.hpp"

// The parser of WebSocket frames must not care how the bytes are split.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using layerbench::testing::read_frames;
    if (size < 2) return 0;
    const std::string bytes(data + 1, data + size);
    if (read_frames(bytes, bytes.size()) != read_frames(bytes, data[0] + 1)) std::abort();
    return 0;
}
