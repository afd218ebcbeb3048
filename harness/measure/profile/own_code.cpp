#include "harness/measure/profile/own_code.hpp"

#include <set>

#include "harness/system/elf_file.hpp"

namespace layerbench {

std::uintptr_t OwnCode::address_of(const SampledStack& stack, std::size_t index) const {
    const SampledFrame& frame = stack[index];
    if (by_address_) return frame.offset;
    // A caller's address may be just past its call, and so on the next line.
    const bool is_caller = index > 0 && !stack[index - 1].in_kernel;
    return frame.offset + modules_.at(frame.module).shift - (is_caller ? 1 : 0);
}

void OwnCode::want(const SampledStack& stack) {
    for (std::size_t index = 0; index < stack.size(); ++index) {
        const std::string& module = stack[index].module;
        if (stack[index].offset == 0) continue;
        if (!modules_.contains(module)) modules_[module].shift = ElfFile{code_root_ + module}.code_shift();
        modules_[module].frames[address_of(stack, index)];
    }
}

void OwnCode::resolve() {
    for (auto& [name, module] : modules_) find_frames(name, module.frames, code_root_);
}

bool OwnCode::is_own(const Frame& frame) const {
    static const std::set<std::string> libraries{"TLS",       "framing",     "JSON",
                                                 "databases", "compression", "logging"};
    if (frame.function.empty() || frame.function == "_start" || !is_users(frame)) return false;
    const auto [known, is_new] = is_library_function_.try_emplace(frame.function);
    if (is_new) known->second = libraries.contains(rules_.bucket_of(frame.function, ""));
    return !known->second;
}

SampledStack OwnCode::located(const SampledStack& stack) const {
    SampledStack all;
    for (std::size_t index = 0; index < stack.size(); ++index) {
        const SampledFrame& sampled = stack[index];
        if (sampled.offset == 0) {
            all.push_back(sampled);
            continue;
        }
        for (Frame frame : modules_.at(sampled.module).frames.at(address_of(stack, index))) {
            if (frame.file.empty() && !frame.is_inlined) frame.function = sampled.function;
            const bool own = is_own(frame);
            all.push_back({.function = frame.function,
                           .module = sampled.module,
                           .is_own = own,
                           .is_inlined = frame.is_inlined,
                           .location = own && !frame.file.empty() ? location_of(frame, root_) : ""});
        }
    }
    return all;
}

}  // namespace layerbench
