#include "dogstatsd.hpp"

#include <cmath>

#include "../json_writer.hpp"

namespace layerbench::probe {
namespace {

/// The format has no escapes, so whatever it would misread is replaced.
std::string statsd_word(std::string word, std::string_view also_allowed, std::size_t longest) {
    for (char& c : word) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
        if (!((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
              also_allowed.find(c) != std::string_view::npos))
            c = '_';
    }
    if (word.empty() || word[0] < 'a') word.insert(0, "x");
    word.resize(std::min(word.size(), longest));
    if (word.back() == ':') word.back() = '_';
    return word;
}

}  // namespace

DogStatsd::Cached* DogStatsd::cached_for(const Series& series) {
    const std::pair key{series.name, series.tags};
    if (const auto found = cache_.find(key); found != cache_.end()) return &found->second;
    if (cache_.size() >= options_.max_series) return nullptr;

    Cached& cached = cache_[key];
    cached.name =
        statsd_word(options_.prefix.empty() ? series.name : options_.prefix + "." + series.name, ".", 190);
    for (const Series::Tags* tags :
         std::initializer_list<const Series::Tags*>{&options_.tags, &series.tags}) {
        for (const auto& [name, value] : *tags) {
            cached.tags += (cached.tags.empty() ? "|#" : ",") +
                           statsd_word(name + ":" + (value.empty() ? "_" : value), "-:./", 200);
        }
    }
    // Texts that differ only in what was replaced must not overwrite each other.
    if (const unsigned twins = spellings_[cached.name + cached.tags]++; twins != 0)
        cached.tags += (cached.tags.empty() ? "|#variant:" : ",variant:") + std::to_string(twins + 1);
    if (series.sample_period > 1) cached.rate = "|@" + digits_of(1.0 / series.sample_period);
    return &cached;
}

void DogStatsd::send(const Metrics& metrics) {
    require_distinct(metrics);
    for (const Series& series : metrics) {
        Cached* cached = cached_for(series);
        if (cached == nullptr) {
            ++dropped_;
        } else if (const auto* count = std::get_if<Series::Count>(&series.reading)) {
            const double change = count->value >= cached->count ? count->value - cached->count : count->value;
            cached->count = count->value;
            if (change != 0) add_line(*cached, "", change, 'c');
        } else if (const auto* level = std::get_if<Series::Level>(&series.reading)) {
            add_line(*cached, "", level->value, 'g');
        } else {
            add_durations(*cached, std::get<Durations>(series.reading));
        }
    }
    send_pending();
}

void DogStatsd::add_durations(Cached& series, const Durations& now) {
    Durations recent = now;
    if (now.has_grown_from(series.durations)) recent -= series.durations;
    series.durations = now;
    if (recent.count == 0) return;
    add_line(series, ".count", static_cast<double>(recent.count), 'c');
    add_line(series, ".p50", *recent.percentile(50) / 1e9, 'g');
    add_line(series, ".p99", *recent.percentile(99) / 1e9, 'g');
    add_line(series, ".max", *recent.max() / 1e9, 'g');
}

void DogStatsd::add_line(const Cached& series, std::string_view suffix, double value, char type) {
    const std::string line = series.name + std::string{suffix} + ":" + digits_of(value) + "|" + type +
                             (type == 'c' ? series.rate : "") + series.tags + "\n";
    if (!std::isfinite(value) || line.size() > socket_.payload_bytes()) {
        ++dropped_;
        return;
    }
    if (pending_.size() + line.size() > socket_.payload_bytes()) send_pending();
    pending_ += line;
    ++pending_lines_;
}

void DogStatsd::send_pending() {
    if (pending_.empty()) return;
    (socket_.send(pending_) ? sent_ : dropped_) += pending_lines_;
    pending_.clear();
    pending_lines_ = 0;
}

}  // namespace layerbench::probe
