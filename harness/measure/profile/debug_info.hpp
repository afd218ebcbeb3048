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
void find_frames(const std::string& module, FramesByAddress& wanted);

/// Whether the file's addresses are those of the running process.
bool has_fixed_addresses(const std::string& module);

/// What to add to a place in the file's code to get its address.
std::uintptr_t code_shift(const std::string& module);

}  // namespace layerbench
