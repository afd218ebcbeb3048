#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/result/result.hpp"

namespace layerbench {

/// The most that one figure may be.
struct Budget {
    enum class Form {
        absolute,  ///< 9
        step,      ///< "beast + 2"
        factor,    ///< "beast + 8%", or "1.08 * beast"
    };

    Form form = Form::absolute;
    double amount = 0;
    double tolerance = 0;  ///< "9.2 ± 0.3": more room, in the figure's own unit, for an unsteady count.

    /// Throws BadValue.
    static Budget parse(std::string_view text);

    /// The tightest budget of this form that the figure meets, and will meet again.
    static Budget fitting(Form form, Metric metric, const Figure& figure, double beast);

    [[nodiscard]] bool needs_beast() const { return form != Form::absolute; }

    /// What it comes to, before the tolerance.
    [[nodiscard]] double target(double beast) const;

    [[nodiscard]] std::string text() const;
};

/// Holds a count against its budget. `beast` is that control's figure, where the budget needs it.
Check check_count(const Budget& budget, Metric metric, const Figure& figure, const Figure& beast);

/// Holds CPU per request, as a ratio to beast's, against its budget.
Check check_timing(const Budget& budget, const Contrast& against_beast);

}  // namespace layerbench
