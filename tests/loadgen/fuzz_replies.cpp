#include <cstdint>
#include <cstdlib>

#include "tests/loadgen/parse_both_ways.hpp"

// The two parsers refuse different kinds of bad input. Where both accept, they must agree; and ours
// must not care how the bytes are split.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace layerbench::testing;
    if (size < 1) return 0;
    const std::string bytes = "HTTP/1.1 " + std::string(data + 1, data + size);
    const bool to_head = data[0] % 2 == 1;
    const auto ours = parse_with_ours(bytes, to_head, bytes.size());
    if (ours != parse_with_ours(bytes, to_head, data[0] / 2 + 1)) std::abort();
    const auto theirs = parse_with_beast(bytes, to_head);
    if (ours && theirs && ours != theirs) std::abort();
    return 0;
}
