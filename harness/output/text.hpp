#pragma once

#include <string>

#include "harness/model/result.hpp"

// A result as the terminal shows it. These are pure, so a saved result renders as it first did.
namespace layerbench {

/// Whatever was measured, in the form of the command that measured it.
std::string render_text(const Result& result);

/// Why the run is invalid, with the server's last output. Empty for a valid run.
std::string render_failure(const Result& result);

std::string render_findings(const Result& result);
std::string render_ladder(const Result& result, const Run& run);
std::string render_comparison(const Result& result, const Run& run);

/// "CPU/request +4.1% (+3.2% to +5.0%)"
std::string describe_contrast(Metric metric, const Contrast& contrast);

/// Only the table of a comparison, for while it is being measured.
std::string render_table_so_far(Run run);

std::string render_counts(const Result& result, const Run& run);
std::string render_gate(const Result& result, const Run& run);
std::string render_calibration(const Result& result, const Run& run);

std::string render_sites(const std::vector<Site>& sites, bool as_changes);

/// Where the subject stands against the ceiling, in a sentence or two.
std::string ladder_conclusion(const Run& run);

/// The three lines that end a comparison, without their labels.
struct Summary {
    std::string metric;
    std::string method;
    std::string decision;
};

Summary summarize_comparison(const Result& result);

}  // namespace layerbench
