#pragma once

#include <memory>
#include <optional>
#include <string>

#include "loadgen/scenario.hpp"

// What a reply says, apart from how it was packed.
namespace layerbench::loadgen {

/// The most that is kept of one reply, and the most that one may decode to.
inline constexpr std::size_t most_content_bytes = std::size_t{64} << 20;

/// Takes the compression off replies whose bodies were kept. A body that comes again is not decoded again.
class Decoder {
public:
    /// Sets the reply's `decoded`. A coding that it does not know is left on.
    std::optional<Fault> decode(Reply& reply);

private:
    std::string coding_;
    std::string body_;
    std::shared_ptr<const std::string> decoded_;
};

/// The reply's content. gRPC's is given as JSON, with field numbers for names: {"1":"tea","2":{"1":450}}. A
/// field that is repeated is a list, and so are the messages of a stream.
std::string text_of(const Reply& reply);

}  // namespace layerbench::loadgen
