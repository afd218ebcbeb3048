#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/names.hpp"

// What the counters record. Member names are the keys of the JSON result.
namespace layerbench {

/// Where some of a request's allocations come from.
struct Site {
    std::string location;  ///< The nearest frame in the user's own code: file:line, or module+offset.
    std::string function;
    std::string via;  ///< The library function that it called, if any.
    double allocations_per_request = 0;
    double bytes_per_request = 0;
    std::string called_from;  ///< Where the function was inlined.
};

/// Running totals, by a metric's key.
using Totals = std::map<std::string, double>;

/// How much each total rose between two readings.
struct Window {
    double seconds = 0;
    Totals counts;
    std::optional<double> requests;  ///< Under load, where they differ from window to window.
    std::vector<double> routes;      ///< Of a mix under load: the requests of each route.
};

/// A stretch of a count, in which requests come at one pace or not at all.
BOOST_DEFINE_ENUM_CLASS(SpellName, busy,  // One request after another.
                        after_busy,       // None.
                        light,            // At a tenth of that pace.
                        after_light)      // None.

struct Spell {
    unsigned requests = 0;
    double seconds = 0;
    unsigned readings = 0;
};

/// What a source did in a spell, beyond its floor for each request.
struct Excess {
    double count = 0;
    unsigned occasions = 0;  ///< How often it came: as a rule, the readings that found any.
};

/// One cause of counted events: a call stack that allocates, or a syscall on one descriptor.
struct Source {
    std::string name;          ///< Of a syscall.
    std::optional<Site> site;  ///< Of a call stack, where that was asked for. Its counts are left at zero.
    double bytes_each = 0;
    double floor = 0;            ///< What nine busy requests in ten had, at the least.
    std::vector<double> thirds;  ///< Its whole count in each third of the busy spell.
    std::map<SpellName, Excess> excess;
    std::optional<double> cycle_mean;  ///< Per request, if it repeats exactly every so many requests.
    bool unprompted = false;           ///< It was seen while no request was in flight.
};

/// What one counter saw of a process of its own.
struct CountSamples {
    unsigned requests = 0;  ///< In each window.
    std::vector<Window> windows;

    // For a counter that can be read only now and then.
    std::optional<Window> idle;  ///< With no requests.
    std::optional<Window> slow;  ///< With as many requests, at half the pace.

    // For one that is read after every request. The windows are then the thirds of the busy spell.
    std::map<SpellName, Spell> spells;
    std::vector<Source> sources;

    std::vector<Window> loaded;  ///< Under the profile's full load, without the unprompted sources.
    std::string caveat;          ///< What the counter cannot see of this server.
    std::string unavailable;

    // A mix has the windows of each route in its own samples, and here only those under load.
    std::vector<CountSamples> routes;
    std::string route;  ///< In those: its name, and its weight in the mix's count.
    std::optional<double> share;
};

}  // namespace layerbench
