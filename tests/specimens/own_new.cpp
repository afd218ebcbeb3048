// An operator new that never calls malloc. Small blocks are reused.

#include <array>
#include <cstddef>
#include <utility>

namespace {

alignas(16) std::array<char, 1 << 22> arena;
std::size_t used = 0;
void* spare = nullptr;

}  // namespace

void* operator new(std::size_t bytes) {
    return &arena.at(std::exchange(used, used + (bytes + 15) / 16 * 16));
}

void* operator new[](std::size_t bytes) {
    return spare != nullptr && bytes <= 32 ? std::exchange(spare, nullptr) : operator new(bytes);
}

void operator delete(void* /*block*/) noexcept {}
void operator delete(void* /*block*/, std::size_t /*bytes*/) noexcept {}

void operator delete[](void* block) noexcept {
    spare = block;
}

void operator delete[](void* block, std::size_t /*bytes*/) noexcept {
    spare = block;
}
