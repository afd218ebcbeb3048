#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/output/markup.hpp"

// Charts as plain HTML and SVG. They take their colours from the page's style, and need no script.
namespace layerbench {

struct Bar {
    std::string label;
    double value = 0;
    std::string shown;
};

/// One bar made of parts, with a key.
Html stacked_bar(const std::vector<Bar>& parts);

/// Bars from zero, on one scale.
Html bar_chart(const std::vector<Bar>& bars);

/// A ratio, its interval, and the samples that they came from.
struct Strip {
    std::string label;
    Contrast contrast;
    std::vector<double> samples;
};

/// On one logarithmic scale around 1, with each contrast's margin shaded.
Html interval_chart(const std::vector<Strip>& strips);

struct StepMark {
    std::size_t place = 0;
    std::string label;
    bool is_loss = false;
};

/// The levels by their places, as changes from the first, with a line at each mark.
Html step_chart(const std::vector<CommitLevel>& levels, const std::vector<StepMark>& marks);

struct ChartLine {
    std::string label;
    std::vector<Figure> points;  ///< One for each tick. An absent one breaks the line.
};

/// From zero, with each point's spread as a whisker. Ticks are evenly spaced, unless `places` gives their
/// values.
Html line_chart(const std::string& title, const std::string& axis, const std::vector<std::string>& ticks,
                const std::vector<ChartLine>& lines, const std::function<std::string(double)>& show,
                const std::vector<double>& places = {});

}  // namespace layerbench
