#include "harness/output/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include "probe/text.hpp"

namespace layerbench {
namespace {

std::string at(double coordinate) {
    return fmt::format("{:.1f}", coordinate);
}
std::string colour(std::size_t index) {
    return fmt::format("c{}{}", index % 5, index % 10 < 5 ? "" : " pale");
}

Html stroke(double x1, double y1, double x2, double y2, const std::string& style) {
    return Html::element("line", {},
                         {{"x1", at(x1)}, {"y1", at(y1)}, {"x2", at(x2)}, {"y2", at(y2)}, {"class", style}});
}

Html dot(double x, double y, double radius, const std::string& style, const std::string& tip) {
    return Html::element("circle", Html::element("title", tip),
                         {{"cx", at(x)}, {"cy", at(y)}, {"r", at(radius)}, {"class", style}});
}

Html caption(double x, double y, const char* anchor, const std::string& text, std::size_t most_bytes = 34) {
    const std::string shown =
        text.size() > most_bytes ? std::string{probe::cut_to(text, most_bytes - 1)} + "…" : text;
    return Html::element("text", shown, {{"x", at(x)}, {"y", at(y)}, {"text-anchor", anchor}});
}

Html canvas(double width, double height, const Html& content, const std::string& description) {
    return Html::element(
        "svg", content,
        {{"viewBox", fmt::format("0 0 {} {}", width, height)}, {"role", "img"}, {"aria-label", description}});
}

Html key_entry(std::size_t index, const std::string& text) {
    return Html::element("span", Html::element("i", {}, {{"class", colour(index)}}) + text);
}

/// 1, 2 or 5 times a power of ten, and at least `least`.
double round_step(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/// The logarithms of the ratios at the two ends of the chart. The wildest samples are left beyond them.
std::pair<double, double> ratio_range(const std::vector<Strip>& strips) {
    double low = 0.97;
    double high = 1.03;
    for (const Strip& strip : strips) {
        std::vector<double> ratios = strip.samples;
        std::ranges::sort(ratios);
        ratios = {ratios.begin() + std::ssize(ratios) / 20, ratios.end() - std::ssize(ratios) / 20};
        const Interval interval = strip.contrast.interval().value_or(Interval{1, 1});
        ratios.insert(ratios.end(), {interval.low, interval.high, strip.contrast.ratio().value_or(1)});
        low = std::min(low, std::max(0.001, std::ranges::min(ratios)));
        high = std::max(high, std::min(1000.0, std::ranges::max(ratios)));
    }
    const double padding = std::log(high / low) / 20;
    return {std::log(low) - padding, std::log(high) + padding};
}

}  // namespace

Html stacked_bar(const std::vector<Bar>& parts) {
    Html bar;
    Html key;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        bar += Html::element("div", {},
                             {{"class", colour(i)},
                              {"style", "flex:" + at(std::max(parts[i].value, 0.0))},
                              {"title", parts[i].label}});
        key += key_entry(i, parts[i].label + " " + parts[i].shown);
    }
    return parts.empty() ? Html{}
                         : Html::element("div", bar, {{"class", "stack"}}) +
                               Html::element("div", key, {{"class", "key"}});
}

Html bar_chart(const std::vector<Bar>& bars) {
    if (bars.empty()) return {};
    const double top = std::ranges::max(bars, {}, &Bar::value).value;
    Html rows;
    for (const Bar& bar : bars) {
        const Html fill = Html::element(
            "i", {},
            {{"class", colour(0)}, {"style", "width:" + at(top > 0 ? 100 * bar.value / top : 0) + "%"}});
        rows +=
            Html::element("span", bar.label) + Html::element("span", fill) + Html::element("span", bar.shown);
    }
    return Html::element("div", rows, {{"class", "bars"}});
}

Html interval_chart(const std::vector<Strip>& strips) {
    if (strips.empty()) return {};
    constexpr double left = 210;
    constexpr double right = 680;
    constexpr double row = 34;
    const auto range = ratio_range(strips);
    const auto x_of = [&](double ratio) {
        return left + (right - left) * std::clamp((std::log(std::max(ratio, 1e-9)) - range.first) /
                                                      (range.second - range.first),
                                                  0.0, 1.0);
    };
    const double bottom = row * static_cast<double>(strips.size());

    Html chart;
    const double step = round_step((std::exp(range.second) - std::exp(range.first)) / 7);
    for (double n = std::ceil((std::exp(range.first) - 1) / step); 1 + n * step <= std::exp(range.second);
         ++n) {
        const double x = x_of(1 + n * step);
        chart += stroke(x, 0, x, bottom, n == 0 ? "zero" : "grid") +
                 caption(x, bottom + 16, "middle", n == 0 ? "0" : fmt::format("{:+g}%", n * step * 100));
    }
    double y = row / 2;
    for (const auto& [label, contrast, samples] : strips) {
        if (contrast.margin)
            chart += stroke(x_of(1 / (1 + *contrast.margin)), y, x_of(1 + *contrast.margin), y, "margin");
        for (std::size_t i = 0; i < samples.size(); ++i) {
            chart += dot(x_of(samples[i]), y + static_cast<double>(i * 5 % 13) * 1.5 - 9, 2.2, "sample c0",
                         format_change(samples[i]));
        }
        if (const auto ends = contrast.interval())
            chart += stroke(x_of(ends->low), y, x_of(ends->high), y, "interval");
        const double ratio = contrast.ratio().value_or(1);
        const std::string interval = format_interval(contrast.interval());
        chart += dot(x_of(ratio), y, 4, "estimate", format_change(ratio)) +
                 caption(0, y + 4, "start", label) +
                 caption(right + 14, y + 4, "start",
                         format_change(ratio) + (interval.empty() ? "" : " (" + interval + ")"));
        y += row;
    }
    return canvas(900, bottom + 24, chart, "Ratios, with their intervals and samples");
}

Html step_chart(const std::vector<CommitLevel>& levels, const std::vector<StepMark>& marks) {
    if (levels.size() < 2 || levels.back().place == 0) return {};
    const auto [least, most] = std::ranges::minmax(levels, {}, &CommitLevel::cpu_ratio);
    if (!(least.cpu_ratio > 0 && most.cpu_ratio < 1e100)) return {};
    const double step = round_step(std::max(most.cpu_ratio - least.cpu_ratio, 0.04) / 5);
    const int lowest = static_cast<int>(std::floor((least.cpu_ratio - 1) / step));
    const int highest = std::max(lowest + 2, static_cast<int>(std::ceil((most.cpu_ratio - 1) / step)));
    const auto x_of = [&](std::size_t place) {
        return 60 + 800 * static_cast<double>(place) / static_cast<double>(levels.back().place);
    };
    const auto y_of = [&](double ratio) {
        return 250 - 200 * ((ratio - 1) / step - lowest) / (highest - lowest);
    };
    Html chart = caption(60, 270, "start", levels.front().commit.substr(0, 7)) +
                 caption(460, 270, "middle", counted(levels.back().place, "commit")) +
                 caption(860, 270, "end", levels.back().commit.substr(0, 7));
    for (int n = lowest; n <= highest; ++n) {
        const double y = y_of(1 + n * step);
        chart += stroke(60, y, 860, y, n == 0 ? "zero" : "grid") +
                 caption(52, y + 4, "end", n == 0 ? "0" : fmt::format("{:+g}%", n * step * 100));
    }
    for (std::size_t i = 0; i < marks.size(); ++i) {
        const double x = x_of(marks[i].place);
        const double top = 12 + 14 * static_cast<double>(i % 3);  // Close ones do not cover each other.
        chart += stroke(x, top + 4, x, 250, marks[i].is_loss ? "rose" : "fell") +
                 caption(x, top, "middle", marks[i].label);
    }
    for (std::size_t i = 0; i < levels.size(); ++i) {
        const double x = x_of(levels[i].place);
        const double y = y_of(levels[i].cpu_ratio);
        if (i > 0)
            chart += stroke(x_of(levels[i - 1].place), y_of(levels[i - 1].cpu_ratio), x, y, "curve c0");
        chart +=
            dot(x, y, 3.5, "c0", levels[i].commit.substr(0, 7) + " " + format_change(levels[i].cpu_ratio));
    }
    return canvas(900, 280, chart, "CPU per request over the commits");
}

Html line_chart(const std::string& title, const std::string& axis, const std::vector<std::string>& ticks,
                const std::vector<ChartLine>& lines, const std::function<std::string(double)>& show,
                const std::vector<double>& places) {
    double top = 0;
    for (const ChartLine& line : lines) {
        for (const Figure& point : line.points)
            top = std::max({top, point.value.value_or(0), point.max.value_or(0)});
    }
    if (!(top > 1e-100 && top < 1e100)) return {};
    const double step = round_step(top / 4);
    const double steps = std::ceil(top / step);
    const auto x_of = [&](std::size_t tick) {
        if (!places.empty()) return 70 + 330 * places[tick] / places.back();
        return 70 + 350 * (static_cast<double>(tick) + 0.5) / static_cast<double>(ticks.size());
    };
    const auto y_of = [&](double value) { return 180 - 170 * value / (step * steps); };

    Html chart = caption(245, 216, "middle", axis);
    for (int n = 0; n <= static_cast<int>(steps); ++n) {
        const double y = y_of(n * step);
        chart += stroke(70, y, 420, y, n == 0 ? "zero" : "grid") +
                 caption(64, y + 4, "end", n == 0 ? "0" : show(n * step));
    }
    double free_from = 0;
    for (std::size_t i = 0; i < ticks.size(); i += places.empty() ? ticks.size() / 9 + 1 : 1) {
        if (x_of(i) < free_from) continue;
        chart += caption(x_of(i), 197, "middle", ticks[i], 12);
        if (!places.empty()) free_from = x_of(i) + 55;
    }
    Html key;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const std::vector<Figure>& points = lines[index].points;
        for (std::size_t i = 0; i < points.size(); ++i) {
            const Figure& point = points[i];
            if (!point.value) continue;
            if (i > 0 && points[i - 1].value)
                chart += stroke(x_of(i - 1), y_of(*points[i - 1].value), x_of(i), y_of(*point.value),
                                "curve " + colour(index));
            if (point.min && point.max)
                chart += stroke(x_of(i), y_of(*point.min), x_of(i), y_of(*point.max), colour(index));
            chart += dot(x_of(i), y_of(*point.value), 3.5, colour(index), show(*point.value));
        }
        if (!lines[index].label.empty()) key += key_entry(index, lines[index].label);
    }
    return Html::element("figure", Html::element("figcaption", title) + canvas(430, 224, chart, title) +
                                       Html::element("div", key, {{"class", "key"}}));
}

}  // namespace layerbench
