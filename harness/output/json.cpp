#include "harness/output/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/core/type_name.hpp>
#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cmath>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/analysis/ladder/layers.hpp"
#include "harness/analysis/latency.hpp"
#include "harness/output/probe_json.hpp"
#include "harness/output/schema.hpp"
#include "probe/text.hpp"

namespace layerbench {

namespace {

namespace json = boost::json;

template <typename T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <typename T>
concept Vector = std::is_same_v<T, std::vector<typename T::value_type>>;
template <typename T>
concept Map = std::is_same_v<T, std::map<typename T::key_type, typename T::mapped_type>>;
template <typename T>
concept Spelt = std::is_same_v<T, std::string> || std::is_enum_v<T> || std::is_same_v<T, Metric>;
template <typename T>
concept KeepsRetiredKeys = requires(T value) {
    value.retired;
};
template <typename T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;

std::string spell(const std::string& text) {
    return text;
}

template <typename Enum>
std::string spell(Enum value) {
    std::string name{name_of(value)};
    if constexpr (std::is_same_v<Enum, ProblemCode>) std::ranges::replace(name, '_', '-');
    return name;
}

template <typename T>
std::optional<T> unspell(std::string name) {
    if constexpr (std::is_same_v<T, Metric>) {
        return Metric::find(name);
    } else if constexpr (std::is_same_v<T, ProtocolKind>) {
        return protocol_named(name);
    } else if constexpr (std::is_enum_v<T>) {
        std::ranges::replace(name, '-', '_');
        return from_name<T>(name);
    } else {
        return name;
    }
}

/// Absent values, empty texts and empty readings are left out, except where readers are promised the key.
template <typename T>
bool is_left_out(const T& member, std::string_view key) {
    if (key == "value" || key == "profile" || key == "server") return false;
    if constexpr (Optional<T>) return !member;
    if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, Readings>) return member.empty();
    if constexpr (Vector<T> || Map<T>) {
        static const std::set<std::string_view> seldom{"requests",    "routes",      "own_rungs",
                                                       "costs_below", "kernel_work", "ranking",
                                                       "accepted",    "looks",       "suspects"};
        return member.empty() && seldom.contains(key);
    }
    return false;
}

struct Verbatim {
    std::string_view json;
};

/// Writes straight to text: Boost.JSON would print 85722 as 8.5722E4, and hold a second copy.
class Writer {
public:
    template <typename T>
    void write(const T& value) {
        if constexpr (Optional<T>) {
            value ? write(*value) : void(text_ += "null");
        } else if constexpr (Spelt<T>) {
            text_ += json::serialize(json::string_view{probe::valid_utf8(spell(value))});
        } else if constexpr (std::is_arithmetic_v<T>) {
            text_ += std::isfinite(static_cast<double>(value)) ? fmt::to_string(value) : "null";
        } else if constexpr (std::is_same_v<T, Verbatim>) {
            text_ += value.json;
        } else if constexpr (std::is_same_v<T, probe::Snapshot>) {
            text_ += probe::to_json(value);
        } else if constexpr (std::is_same_v<T, Contrast>) {
            write(SavedContrast::of(value));
        } else if constexpr (Vector<T>) {
            open('[');
            for (const auto& item : value) {
                next();
                write(item);
            }
            close(']');
        } else if constexpr (Map<T>) {
            open('{');
            for (const auto& [key, item] : value) member(spell(key), item);
            close('}');
        } else {
            open('{');
            boost::mp11::mp_for_each<Members<T>>([&](auto field) {
                if (!is_left_out(value.*field.pointer, field.name)) member(field.name, value.*field.pointer);
            });
            if constexpr (KeepsRetiredKeys<T>) {
                for (const auto& [key, saved] : value.retired) member(key, Verbatim{saved});
            }
            close('}');
        }
    }

    std::string finish() { return std::move(text_) + '\n'; }

private:
    static constexpr std::size_t deepest_line = 6;  ///< A metric or a sample takes one line.

    template <typename T>
    void member(const std::string& key, const T& value) {
        next();
        write(key);
        text_ += ": ";
        write(value);
    }

    void open(char bracket) {
        text_ += bracket;
        ++depth_;
        first_ = true;
    }

    void next() {
        if (!first_) text_ += depth_ > deepest_line ? ", " : ",";
        if (depth_ <= deepest_line) text_.append("\n").append(depth_, ' ');
        first_ = false;
    }

    void close(char bracket) {
        if (depth_-- <= deepest_line && !first_) text_.append("\n").append(depth_, ' ');
        text_ += bracket;
        first_ = false;
    }

    std::string text_;
    std::size_t depth_ = 0;
    bool first_ = true;
};

struct WrongShape {
    std::string where;
};

template <typename T>
void read(const json::value& from, T& value, const std::string& where) {
    const auto require = [&](bool holds) {
        if (!holds) throw WrongShape{where};
    };
    if constexpr (Optional<T>) {
        if (!from.is_null()) read(from, value.emplace(), where);
    } else if constexpr (Spelt<T>) {
        require(from.is_string());
        const auto known = unspell<T>({from.get_string().data(), from.get_string().size()});
        require(known.has_value());
        value = *known;
    } else if constexpr (std::is_same_v<T, bool>) {
        require(from.is_bool());
        value = from.get_bool();
    } else if constexpr (std::is_arithmetic_v<T>) {
        boost::system::error_code error;
        value = from.to_number<T>(error);
        require(!error);
    } else if constexpr (std::is_same_v<T, probe::Snapshot>) {
        try {
            value = snapshot_from_json(from);
        } catch (const std::exception&) {
            require(false);
        }
    } else if constexpr (std::is_same_v<T, Contrast>) {
        SavedContrast saved;
        read(from, saved, where);
        value = saved.restored();
    } else if constexpr (Vector<T>) {
        require(from.is_array());
        for (const json::value& item : from.get_array()) read(item, value.emplace_back(), where + "[]");
    } else if constexpr (Map<T>) {
        require(from.is_object());
        for (const auto& item : from.get_object()) {
            const auto key = unspell<typename T::key_type>(item.key());
            if (key) read(item.value(), value[*key], where + "." + std::string{item.key()});
        }
    } else {
        require(from.is_object());
        boost::mp11::mp_for_each<Members<T>>([&](auto field) {
            if (const json::value* item = from.get_object().if_contains(field.name)) {
                read(*item, value.*field.pointer, where + "." + field.name);
            }
        });
        if constexpr (KeepsRetiredKeys<T>) {
            for (const auto& item : from.get_object())
                value.retired[item.key()] = json::serialize(item.value());
            boost::mp11::mp_for_each<Members<T>>([&](auto field) { value.retired.erase(field.name); });
        }
    }
}

/// Each struct is described once, among the `definitions`. Later releases may add keys, so none is ruled out.
template <typename T>
json::object schema_of(json::object& definitions) {
    if constexpr (Optional<T>) {
        return {{"anyOf", {schema_of<typename T::value_type>(definitions), json::object{{"type", "null"}}}}};
    } else if constexpr (Spelt<T>) {
        json::object schema{{"type", "string"}};
        if constexpr (boost::describe::has_describe_enumerators<T>::value) {
            json::array& names = schema["enum"].emplace_array();
            boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
                [&](auto each) { names.emplace_back(spell(each.value)); });
        }
        return schema;
    } else if constexpr (std::is_floating_point_v<T>) {
        return {{"type", json::array{"number", "null"}}};
    } else if constexpr (std::is_integral_v<T>) {
        return {{"type", std::is_same_v<T, bool> ? "boolean" : "integer"}};
    } else if constexpr (std::is_same_v<T, probe::Snapshot>) {
        return {{"type", "object"}};
    } else if constexpr (std::is_same_v<T, Contrast>) {
        return schema_of<SavedContrast>(definitions);
    } else if constexpr (Vector<T>) {
        return {{"type", "array"}, {"items", schema_of<typename T::value_type>(definitions)}};
    } else if constexpr (Map<T>) {
        return {{"type", "object"},
                {"additionalProperties", schema_of<typename T::mapped_type>(definitions)}};
    } else {
        const std::string name = replace_all(boost::core::type_name<T>(), "layerbench::", "");
        if (definitions.emplace(name, nullptr).second) {
            json::object members;
            boost::mp11::mp_for_each<Members<T>>([&](auto field) {
                members[field.name] =
                    schema_of<std::remove_cvref_t<decltype(std::declval<T>().*field.pointer)>>(definitions);
            });
            definitions[name] = {{"type", "object"}, {"properties", members}};
        }
        return {{"$ref", "#/definitions/" + name}};
    }
}

/// Earlier releases kept a plan and its pairs in each comparison. Reports say how a run was measured, so that
/// much is carried over.
void take_up_pairs(Run& run) {
    for (Comparison& comparison : run.comparisons) {
        if (!comparison.retired.contains("plan") || !comparison.retired.contains("pairs")) continue;
        const json::value plan = json::parse(comparison.retired.at("plan"));
        const json::value pairs = json::parse(comparison.retired.at("pairs"));
        if (pairs.is_array()) comparison.rotations = pairs.get_array().size();
        if (run.plan) continue;
        read(plan, run.plan, ".runs[].comparisons[].plan");
        const json::value* volleys = plan.is_object() ? plan.get_object().if_contains("volleys_ms") : nullptr;
        if (volleys != nullptr && volleys->is_number() && volleys->to_number<double>() > 0)
            run.plan->volley_connections = run.conditions.connections;
    }
}

}  // namespace

std::string to_json(const Result& result) {
    Writer writer;
    writer.write(result);
    return writer.finish();
}

json::object result_schema() {
    json::object definitions;
    const json::object whole = schema_of<Result>(definitions);
    return {{"$schema", "http://json-schema.org/draft-07/schema#"},
            {"title", "layerbench result"},
            {"required", {"format", "command", "valid", "runs"}},
            {"allOf", json::array(1, whole)},
            {"definitions", definitions}};
}

Result result_from_json(std::string_view text, const std::string& source) {
    const auto refuse = [&](const std::string& why) {
        return UsageError{
            fmt::format("{} is not a layerbench result: {}. Write one with --json FILE.", source, why)};
    };
    boost::system::error_code error;
    json::parser parser;
    const std::size_t read_up_to = parser.write(text, error);
    if (error)
        throw refuse(fmt::format("its JSON is broken at line {} ({})",
                                 std::ranges::count(text.substr(0, read_up_to), '\n') + 1, error.message()));
    const json::value document = parser.release();
    for (const char* key : {"format", "command", "valid", "runs"}) {
        if (!document.is_object() || !document.get_object().contains(key)) {
            throw refuse(fmt::format("it has no \"{}\"", key));
        }
    }
    Result result;
    try {
        read(document.at("format"), result.format, ".format");
        if (result.format > result_format) {
            throw UsageError{
                fmt::format("{} has format {}, and this layerbench reads up to {}. Upgrade layerbench.",
                            source, result.format, result_format)};
        }
        read(document, result, "");
        for (Run& run : result.runs) take_up_pairs(run);
    } catch (const WrongShape& wrong) {
        throw refuse(wrong.where + " has a value of the wrong kind");
    }
    // A ladder that was saved without its rule has no layers either, and its latencies name no kind. Both
    // follow from what it does hold.
    for (Run& run : result.runs) {
        if (run.rule) continue;
        run.layers = layers_of(run);
        label_latencies(run);
    }
    return result;
}

}  // namespace layerbench
