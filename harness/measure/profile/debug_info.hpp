#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/analysis/counts/sites.hpp"

// What a program or a library says of its own addresses.
namespace layerbench {

/// For each address as the file knows it: the frames there, innermost first, with one for each inlined call.
using FramesByAddress = std::map<std::uintptr_t, std::vector<Frame>>;

/// Fills in the frames of every address in `wanted`. Each gets at least one.
void find_frames(const std::string& module, FramesByAddress& wanted, const std::string& code_root = {});

/// The short name of a symbol, which may be mangled. Empty if it cannot be read.
std::string readable_name(std::string_view symbol);

}  // namespace layerbench
