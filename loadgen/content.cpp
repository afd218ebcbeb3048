#include "loadgen/content.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <protozero/pbf_reader.hpp>
#include <span>

#include "base/text.hpp"
#include "loadgen/decompress.hpp"

namespace layerbench::loadgen {
namespace {

constexpr std::size_t grpc_prefix_bytes = 5;  // A flag, and the length.
constexpr int deepest_message = 12;

struct GrpcMessage {
    bool is_compressed = false;
    std::string_view bytes;
};

/// Nothing unless the body is a run of whole messages.
std::optional<std::vector<GrpcMessage>> grpc_messages_in(std::string_view body) {
    std::vector<GrpcMessage> messages;
    while (body.size() >= grpc_prefix_bytes) {
        const std::size_t size =
            boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&body[1]));
        if (size > body.size() - grpc_prefix_bytes) break;
        messages.push_back({body.front() != 0, body.substr(grpc_prefix_bytes, size)});
        body.remove_prefix(grpc_prefix_bytes + size);
    }
    return body.empty() ? std::optional{messages} : std::nullopt;
}

Decompressed decode_grpc(const Reply& reply, std::string& out) {
    const auto messages = grpc_messages_in(reply.body);
    if (!messages) return Decompressed::corrupt;
    for (const auto& [is_compressed, bytes] : *messages) {
        const std::size_t start = out.append(grpc_prefix_bytes, '\0').size();
        if (!is_compressed) {
            out += bytes;
        } else if (const auto end = decompress(reply.coding, bytes, out, most_content_bytes);
                   end != Decompressed::whole) {
            return end;
        }
        boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&out[start - 4]),
                                     static_cast<std::uint32_t>(out.size() - start));
    }
    return Decompressed::whole;
}

/// The codings are listed in the order in which they were put on.
Decompressed decode_http(const Reply& reply, std::string& out) {
    out = reply.body;
    const std::vector<std::string_view> codings = split(reply.coding, ", ");
    for (auto coding = codings.rbegin(); coding != codings.rend(); ++coding) {
        const std::string packed = std::exchange(out, {});
        if (const auto end = decompress(*coding, packed, out, most_content_bytes); end != Decompressed::whole)
            return end;
    }
    return Decompressed::whole;
}

boost::json::value json_of_bytes(std::string_view bytes, int depth);

/// Throws if the bytes are no message.
boost::json::object json_of_message(std::string_view bytes, int depth) {
    using Wire = protozero::pbf_wire_type;
    boost::json::object fields;
    for (protozero::pbf_reader reader{bytes.data(), bytes.size()}; reader.next();) {
        boost::json::value& field = fields[std::to_string(reader.tag())];
        if (!field.is_null() && !field.is_array()) field = boost::json::array(1, field);
        boost::json::value& value = field.is_array() ? field.get_array().emplace_back(nullptr) : field;
        if (reader.wire_type() == Wire::length_delimited) {
            const protozero::data_view view = reader.get_view();
            value = json_of_bytes({view.data(), view.size()}, depth + 1);
        } else {
            value = reader.wire_type() == Wire::varint    ? reader.get_int64()
                    : reader.wire_type() == Wire::fixed64 ? reader.get_sfixed64()
                                                          : reader.get_sfixed32();
        }
    }
    return fields;
}

bool is_printable(char c) {
    return c >= ' ' && c <= '~';
}

/// Without its schema, only the bytes tell text from a message. What is neither has its odd bytes escaped.
boost::json::value json_of_bytes(std::string_view bytes, int depth) {
    if (!std::ranges::all_of(bytes, is_printable) && depth < deepest_message) {
        try {
            return json_of_message(bytes, depth);
        } catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch)
        }
    }
    std::string text;
    for (const char c : bytes)
        is_printable(c) ? void(text += c)
                        : void(text += fmt::format("%{:02X}", static_cast<std::uint8_t>(c)));
    return boost::json::string{text};
}

}  // namespace

std::optional<Fault> Decoder::decode(Reply& reply) {
    reply.decoded.reset();
    // A range of a compressed body cannot be decoded alone.
    if (reply.coding.empty() || reply.body.empty() || reply.status == 206) return std::nullopt;
    if (reply.body != body_ || reply.coding != coding_) {
        std::string content;
        const Decompressed end = reply.is_grpc ? decode_grpc(reply, content) : decode_http(reply, content);
        if (end == Decompressed::corrupt)
            return Fault{Fault::Kind::malformed,
                         fmt::format("sent a body that is not valid {}", reply.coding)};
        if (end == Decompressed::too_large)
            return Fault{Fault::Kind::body, fmt::format("sent a body that decodes to more than {} MiB",
                                                        most_content_bytes >> 20)};
        coding_ = reply.coding;
        body_ = reply.body;
        decoded_ = end == Decompressed::whole ? std::make_shared<std::string>(std::move(content)) : nullptr;
    }
    reply.decoded = decoded_;
    return std::nullopt;
}

std::string text_of(const Reply& reply) {
    const auto messages = reply.is_grpc ? grpc_messages_in(reply.content()) : std::nullopt;
    if (!messages) return reply.content();
    boost::json::array all;
    for (const GrpcMessage& message : *messages) {
        try {
            all.emplace_back(json_of_message(message.bytes, 0));
        } catch (const protozero::exception&) {
            all.emplace_back(json_of_bytes(message.bytes, deepest_message));
        }
    }
    return all.size() == 1 ? boost::json::serialize(all.front()) : boost::json::serialize(all);
}

}  // namespace layerbench::loadgen
