#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "harness/model/samples.hpp"

namespace layerbench {

struct Frame {
    std::string module;
    std::uintptr_t offset = 0;
    std::string function;  ///< Empty without symbols.
    std::string file;      ///< Empty without debug information.
    unsigned line = 0;
};

/// Innermost first.
using Stack = std::vector<const Frame*>;

/// A demangled name without its template arguments, parameters and return type.
std::string short_name(std::string_view function);

/// Groups allocations by the nearest frame in the user's own code, and by what it went through.
class SiteTally {
public:
    /// Files below `root` are named relative to it.
    explicit SiteTally(std::string root) : root_{std::move(root)} {}

    void add(const Stack& stack, std::uint64_t bytes);

    /// Most frequent first.
    [[nodiscard]] std::vector<Site> per_request(unsigned requests) const;

private:
    std::string root_;
    std::map<std::tuple<std::string, std::string, std::string>, Site> sites_;
};

/// A site without its line, which any edit above it would move.
std::string identity_of(const Site& site);

std::map<std::string, double> allocations_by_identity(const std::vector<Site>& sites);

/// The sites of functions that allocate more or less often in head, each with head less base.
std::vector<Site> changed_sites(const std::vector<Site>& base, const std::vector<Site>& head);

}  // namespace layerbench
