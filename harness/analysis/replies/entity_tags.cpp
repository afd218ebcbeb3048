#include "harness/analysis/replies/entity_tags.hpp"

namespace layerbench {

void EntityTags::add(const loadgen::Sample& sample) {
    constexpr std::size_t most_addresses = 65'536;
    const std::string_view tag = loadgen::header_in(sample.reply, "etag");
    if (sample.reply.status != 200 || !sample.request.starts_with("GET ") || tag.empty() ||
        tag.starts_with("W/"))
        return;
    const std::hash<std::string_view> hash;
    const Address address{sample.route, hash(sample.request)};
    if (latest_.size() == most_addresses && !latest_.contains(address)) return;
    const Tagged now{hash(tag), hash(sample.reply.content())};
    const Tagged before = std::exchange(latest_.try_emplace(address, now).first->second, now);
    if (before.content != now.content) ++(before.tag == now.tag ? stale_ : renewed_);
}

}  // namespace layerbench
