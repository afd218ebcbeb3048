#include "harness/output/flame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace layerbench {
namespace {

constexpr unsigned flame_row_px = 18;

/// Each node's names from the root down.
std::vector<std::vector<std::string>> paths_of(const std::vector<FlameNode>& nodes) {
    std::vector<std::vector<std::string>> paths;
    std::vector<std::string> path;
    for (const FlameNode& node : nodes) {
        path.resize(std::min<std::size_t>(node.depth, path.size()));
        path.push_back(node.name);
        paths.push_back(path);
    }
    return paths;
}

/// The last two parts of a name, which are what fits in a box.
std::string box_label(const std::string& name) {
    const std::size_t last = name.rfind("::");
    const std::size_t before =
        last == std::string::npos || last == 0 ? std::string::npos : name.rfind("::", last - 1);
    return before == std::string::npos ? name : name.substr(before + 2);
}

}  // namespace

Html flame_graph(const std::vector<FlameNode>& nodes, const std::vector<FlameNode>* base) {
    if (nodes.empty() || !(nodes.front().ns_per_request > 0)) return {};
    std::map<std::vector<std::string>, double> before;
    if (base != nullptr) {
        const auto paths = paths_of(*base);
        for (std::size_t i = 0; i < paths.size(); ++i) before[paths[i]] = (*base)[i].ns_per_request;
    }
    const auto paths = paths_of(nodes);
    const double whole = nodes.front().ns_per_request;
    std::vector<double> next_left{0};  // For each depth, as a share of the width.
    std::size_t rows = 0;
    Html boxes;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const FlameNode& node = nodes[i];
        const std::size_t depth = paths[i].size() - 1;
        const double share = node.ns_per_request / whole;
        const double left = next_left[depth];
        next_left.resize(depth + 1);
        next_left[depth] += share;
        next_left.push_back(left);
        rows = std::max(rows, depth + 1);

        std::string tip = fmt::format("{}: {} a request ({})", node.name, format_time(node.ns_per_request),
                                      format_share(share));
        const char* colour = node.own ? "c1" : node.name.starts_with("kernel: ") ? "c4" : "c0";
        double strength = 0.45;
        if (base != nullptr) {
            const double was = before[paths[i]];
            tip += was > 0 ? ", and in base " + format_time(was) : ", and in base too little to draw";
            colour = node.ns_per_request > was ? "rose" : "fell";
            // A narrow box has few samples, so only chance would colour it.
            strength = 0.06 + 0.6 * std::abs(node.ns_per_request - was) /
                                  (std::max(node.ns_per_request, was) + whole / 25);
        }
        boxes +=
            Html::element("div", box_label(node.name),
                          {{"class", colour},
                           {"title", tip},
                           {"style", fmt::format("left:{:.2f}%;width:{:.2f}%;top:{}px;--a:{:.2f}", 100 * left,
                                                 100 * share, depth * flame_row_px, strength)}});
    }
    return Html::element("div", boxes,
                         {{"class", "flame"}, {"style", fmt::format("height:{}px", rows * flame_row_px)}}) +
           paragraphs(std::string{"Each function stands above those that it calls, and is as wide as its CPU "
                                  "time. Point at one for its full name. "} +
                          (base != nullptr ? "Red grew since base and green shrank, the darker the more. "
                                             "What is gone from head has no box."
                                           : "Yours are orange, libraries blue, and the kernel grey."),
                      "aside");
}

}  // namespace layerbench
