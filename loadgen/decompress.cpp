#include "loadgen/decompress.hpp"

#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "loadgen/reply_parser.hpp"

namespace layerbench::loadgen {
namespace {

/// What one call of a library did.
struct Piece {
    std::size_t read = 0;
    std::size_t written = 0;
    bool ends_stream = false;
    bool is_corrupt = false;
};

using Input = std::span<const std::uint8_t>;
using Room = std::array<std::uint8_t, 16'384>;

/// One stream may follow another.
template <typename Step>
Decompressed piece_by_piece(std::string_view bytes, std::string& out, std::size_t limit, Step step) {
    Input input{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
    for (Room room;;) {
        const Piece piece = step(input, room);
        if (piece.is_corrupt) return Decompressed::corrupt;
        if (out.size() + piece.written > limit) return Decompressed::too_large;
        out.append(reinterpret_cast<const char*>(room.data()), piece.written);
        input = input.subspan(piece.read);
        if (piece.ends_stream && input.empty()) return Decompressed::whole;
        if (piece.read == 0 && piece.written == 0) return Decompressed::corrupt;
    }
}

Decompressed with_zlib(int window_bits, std::string_view bytes, std::string& out, std::size_t limit) {
    z_stream stream{};
    if (::inflateInit2(&stream, window_bits) != Z_OK) throw std::bad_alloc{};
    const std::unique_ptr<z_stream, int (*)(z_stream*)> owner{&stream, ::inflateEnd};
    return piece_by_piece(bytes, out, limit, [&](Input input, Room& room) {
        stream.next_in = const_cast<Bytef*>(input.data());  // zlib only reads it.
        stream.avail_in = static_cast<uInt>(input.size());
        stream.next_out = room.data();
        stream.avail_out = static_cast<uInt>(room.size());
        const int result = ::inflate(&stream, Z_NO_FLUSH);
        if (result == Z_STREAM_END) ::inflateReset(&stream);
        return Piece{input.size() - stream.avail_in, room.size() - stream.avail_out, result == Z_STREAM_END,
                     result != Z_OK && result != Z_STREAM_END};
    });
}

Decompressed with_brotli(std::string_view bytes, std::string& out, std::size_t limit) {
    const std::unique_ptr<BrotliDecoderState, void (*)(BrotliDecoderState*)> state{
        ::BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), ::BrotliDecoderDestroyInstance};
    if (!state) throw std::bad_alloc{};
    return piece_by_piece(bytes, out, limit, [&](Input input, Room& room) {
        std::size_t unread = input.size();
        std::size_t unused = room.size();
        const std::uint8_t* from = input.data();
        std::uint8_t* to = room.data();
        const auto result =
            ::BrotliDecoderDecompressStream(state.get(), &unread, &from, &unused, &to, nullptr);
        return Piece{input.size() - unread, room.size() - unused, result == BROTLI_DECODER_RESULT_SUCCESS,
                     result == BROTLI_DECODER_RESULT_ERROR};
    });
}

Decompressed with_zstd(std::string_view bytes, std::string& out, std::size_t limit) {
    const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context{::ZSTD_createDCtx(),
                                                                          ::ZSTD_freeDCtx};
    if (!context) throw std::bad_alloc{};
    return piece_by_piece(bytes, out, limit, [&](Input input, Room& room) {
        ZSTD_inBuffer from{input.data(), input.size(), 0};
        ZSTD_outBuffer to{room.data(), room.size(), 0};
        const std::size_t result = ::ZSTD_decompressStream(context.get(), &to, &from);
        return Piece{from.pos, to.pos, result == 0, ::ZSTD_isError(result) != 0};
    });
}

}  // namespace

Decompressed decompress(std::string_view coding, std::string_view bytes, std::string& out,
                        std::size_t limit) {
    const auto is = [coding](std::string_view name) { return equal_ignoring_case(coding, name); };
    if (is("gzip") || is("x-gzip")) return with_zlib(16 + MAX_WBITS, bytes, out, limit);
    if (is("br")) return with_brotli(bytes, out, limit);
    if (is("zstd")) return with_zstd(bytes, out, limit);
    if (!is("deflate")) return Decompressed::unknown_coding;
    // Some servers leave out zlib's header, and browsers take that too (RFC 9110, 8.4.1.2).
    const bool has_header = !bytes.empty() && (bytes.front() & 0x0f) == Z_DEFLATED;
    return with_zlib(has_header ? MAX_WBITS : -MAX_WBITS, bytes, out, limit);
}

}  // namespace layerbench::loadgen
