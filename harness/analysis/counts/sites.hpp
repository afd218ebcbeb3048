#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "harness/model/modules.hpp"
#include "harness/model/samples.hpp"

namespace layerbench {

struct Frame {
    std::string module;
    std::uintptr_t offset = 0;
    std::string function;  ///< Empty without symbols.
    std::string file;      ///< Empty without debug information.
    unsigned line = 0;
    bool is_inlined = false;  ///< Into the next frame.
};

/// Innermost first.
using Stack = std::vector<const Frame*>;

/// A demangled name without its template arguments, parameters and return type.
std::string short_name(std::string_view function);

/// Whether it is in the user's own code, and not in a library or a library's header.
bool is_users(const Frame& frame);

/// "file:line", or "module+offset" without debug information. Files below `root` are named relative to it.
std::string location_of(const Frame& frame, const std::string& root);

/// The nearest frame in the user's own code, and what it went through. Without any, the nearest in a library
/// other than the standard ones.
Site site_of(const Stack& stack, const std::string& root);

/// Groups allocations by their site.
class SiteTally {
public:
    void add(const Site& site, double bytes_each, double times = 1);

    /// Most frequent first.
    [[nodiscard]] std::vector<Site> per_request(unsigned requests) const;

private:
    std::map<std::tuple<std::string, std::string, std::string, std::string>, Site> sites_;
};

/// A site without its line, which any edit above it would move.
std::string identity_of(const Site& site);

/// The sites of functions that allocate more or less often in head, each with head less base.
std::vector<Site> changed_sites(const std::vector<Site>& base, const std::vector<Site>& head);

}  // namespace layerbench
