#include "harness/import/api_document.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <boost/json/parse.hpp>
#include <set>

#include "base/text.hpp"
#include "harness/import/readers.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

constexpr unsigned deepest_yaml = 200;
constexpr std::size_t most_schema_parts = 100;

/// `room` is how many more values there may be, since aliases can multiply them.
/// With `as_text`, what looks like a number stays as it is written.
boost::json::value from_yaml(const YAML::Node& node, bool as_text, unsigned depth, std::size_t& room,
                             const ImportInput& input) {
    if (depth > deepest_yaml || room-- == 0)
        input.refuse("its aliases repeat too much. Save it as JSON.", node.Mark().line + 1);
    if (node.IsNull()) return nullptr;
    if (node.IsScalar()) {
        boost::system::error_code is_text;
        const boost::json::value typed = boost::json::parse(node.Scalar(), is_text);
        return !as_text && node.Tag() == "?" && !is_text && (typed.is_number() || typed.is_bool())
                   ? typed
                   : boost::json::value(node.Scalar());
    }
    boost::json::value whole = node.IsMap() ? boost::json::value(boost::json::object_kind)
                                            : boost::json::value(boost::json::array_kind);
    for (const auto& item : node) {
        boost::json::value part =
            from_yaml(node.IsMap() ? item.second : YAML::Node{item}, as_text, depth + 1, room, input);
        if (node.IsSequence()) {
            whole.get_array().push_back(std::move(part));
        } else if (item.first.Scalar() == "<<" && part.is_object()) {
            whole.get_object().insert(part.get_object().begin(), part.get_object().end());
        } else {
            whole.get_object()[item.first.Scalar()] = std::move(part);
        }
    }
    return whole;
}

bool takes_only_text(const boost::json::value& schema) {
    const boost::json::array& types = list_at(schema, "/type");
    const auto is_text_or_null = [](const boost::json::value& type) {
        return type == "string" || type == "null" || type.is_null();
    };
    return types.empty() ? value_at(schema, "/type") == "string"
                         : std::ranges::all_of(types, is_text_or_null);
}

boost::json::value invented_for(const boost::json::value& schema) {
    static const std::map<std::string, std::string> formats{{"date", "2025-01-01"},
                                                            {"date-time", "2025-01-01T00:00:00Z"},
                                                            {"email", "ann@example.com"},
                                                            {"uri", "http://localhost/"},
                                                            {"uuid", "00000000-0000-4000-8000-000000000000"}};
    const std::string type = text_at(schema, "/type") + text_at(schema, "/type/0");
    const std::string format = text_at(schema, "/format");
    if (type == "integer" || type == "number")
        return value_at(schema, "/minimum").is_number() ? schema.at("minimum") : boost::json::value(1);
    if (type == "boolean") return true;
    if (type == "object" || !members_at(schema, "/properties").empty()) return boost::json::object{};
    return boost::json::value(formats.contains(format) ? formats.at(format) : "text");
}

}  // namespace

ApiDocument::ApiDocument(ImportInput& input) {
    const std::string text = input.rest(max_document_mib);
    if (trimmed(text).starts_with('{')) {
        top_ = parse_imported_json(text, input, 1);
        return;
    }
    try {
        const YAML::Node yaml = YAML::Load(text);
        const auto read = [&](bool as_text) {
            std::size_t room = text.size() + 100'000;
            return from_yaml(yaml, as_text, 0, room, input);
        };
        top_ = read(false);
        note_spellings(top_, read(true));
    } catch (const YAML::Exception& broken) {
        input.refuse(
            "its YAML is broken (" + broken.msg + "). Mend it, or name another format with --format.",
            broken.mark.line + 1);
    }
}

void ApiDocument::note_spellings(const boost::json::value& typed, const boost::json::value& as_text) {
    if (typed.is_double()) spellings_[&typed] = plain_text(as_text);
    for (const auto& member : members_at(typed, "")) note_spellings(member.value(), as_text.at(member.key()));
    const boost::json::array& items = list_at(typed, "");
    for (std::size_t place = 0; place < items.size(); ++place)
        note_spellings(items[place], as_text.at(place));
}

const boost::json::value& ApiDocument::resolved(const boost::json::value& node) const {
    static const boost::json::value none;
    const boost::json::value* at = &node;
    for (int hops = 0; hops < 20; ++hops) {
        const std::string target = text_at(*at, "/$ref");
        if (target.empty()) return *at;
        if (!target.starts_with('#')) break;
        at = &value_at(top_, loadgen::percent_decoded(target.substr(1)).value_or(target.substr(1)));
    }
    return none;
}

std::optional<boost::json::value> ApiDocument::example_of(const boost::json::value& node,
                                                          bool may_invent) const {
    Search search{may_invent};
    return example_in(node, search);
}

std::optional<boost::json::value> ApiDocument::example_in(const boost::json::value& node,
                                                          Search& search) const {
    const boost::json::value& own = resolved(node);
    if (!own.is_object() || search.steps_left == 0 || search.above.size() > deepest_yaml ||
        std::ranges::count(search.above, &own) > 0)
        return std::nullopt;
    --search.steps_left;
    for (const boost::json::value* holder : {&node, &own}) {
        if (const boost::json::value& given = given_example(*holder); !given.is_null())
            return as_described(given, own);
    }
    search.above.push_back(&own);
    auto made = value_at(own, "/schema").is_object() ? example_in(own.at("schema"), search)
                                                     : made_of_parts(parts_of(own, Choices::first), search);
    search.above.pop_back();
    return made;
}

const boost::json::value& ApiDocument::given_example(const boost::json::value& node) const {
    for (const auto& named : members_at(node, "/examples")) {
        if (const auto& value = value_at(resolved(named.value()), "/value"); !value.is_null()) return value;
    }
    for (const char* pointer : {"/example", "/x-example", "/examples/0", "/default", "/const"}) {
        if (const auto& value = value_at(node, pointer); !value.is_null()) return value;
    }
    return value_at(node, "/enum/0");
}

boost::json::value ApiDocument::as_described(const boost::json::value& given,
                                             const boost::json::value& node) const {
    const boost::json::value& own = resolved(node);
    const Parts parts =
        parts_of(value_at(own, "/schema").is_object() ? resolved(own.at("schema")) : own, Choices::none);
    boost::json::value typed = given;
    for (const boost::json::value* part : parts) {
        for (const auto& property : members_at(*part, "/properties")) {
            if (const auto* member = members_at(given, "").if_contains(property.key());
                member != nullptr && typed.at(property.key()) == *member)
                typed.at(property.key()) = as_described(*member, property.value());
        }
        if (given.is_array() && value_at(*part, "/items").is_object()) {
            for (std::size_t place = 0; place < given.get_array().size(); ++place)
                typed.at(place) = as_described(given.at(place), part->at("items"));
        }
        if ((given.is_number() || given.is_bool()) && takes_only_text(*part))
            typed = spellings_.contains(&given) ? spellings_.at(&given) : plain_text(given);
    }
    return typed;
}

ApiDocument::Parts ApiDocument::parts_of(const boost::json::value& schema, Choices choices) const {
    Parts parts{&schema};
    const auto add = [&](const boost::json::value& written) {
        if (const boost::json::value* part = &resolved(written); std::ranges::count(parts, part) == 0)
            parts.push_back(part);
    };
    for (std::size_t next = 0; next < std::min(parts.size(), most_schema_parts); ++next) {
        const boost::json::value& part = *parts[next];
        std::ranges::for_each(list_at(part, "/allOf"), add);
        for (const char* pointer : {"/oneOf/0", "/anyOf/0"}) {
            if (choices == Choices::first && value_at(part, pointer).is_object())
                add(value_at(part, pointer));
        }
    }
    return parts;
}

std::optional<boost::json::value> ApiDocument::made_of_parts(const Parts& parts, Search& search) const {
    const bool may_invent = search.may_invent;
    boost::json::object members;
    std::set<std::string> required;
    for (const boost::json::value* part : parts) {
        if (part->is_null()) return std::nullopt;
        const boost::json::value given = as_described(given_example(*part), *parts.front());
        if (!given.is_null() && !given.is_object()) return given;
        members.insert(members_at(given, "").begin(), members_at(given, "").end());
        for (const boost::json::value& name : list_at(*part, "/required")) required.insert(plain_text(name));
        if (!value_at(*part, "/items").is_object()) continue;
        const auto item = example_in(part->at("items"), search);
        if (!item && !may_invent) return std::nullopt;
        return boost::json::value(item ? boost::json::array(1, *item) : boost::json::array{});
    }
    for (const boost::json::value* part : parts) {
        for (const auto& property : members_at(*part, "/properties")) {
            if (members.contains(property.key()) || value_at(resolved(property.value()), "/readOnly") == true)
                continue;
            const bool is_required = required.contains(property.key());
            search.may_invent = may_invent && is_required;
            auto example = example_in(property.value(), search);
            search.may_invent = may_invent;
            if (!example && is_required) return std::nullopt;
            if (example) members[property.key()] = std::move(*example);
        }
    }
    if (!members.empty()) return boost::json::value(members);
    const auto typed = std::ranges::find_if(parts, [](const boost::json::value* part) {
        return !value_at(*part, "/type").is_null() || !value_at(*part, "/properties").is_null();
    });
    return may_invent ? std::optional{invented_for(typed == parts.end() ? *parts.front() : **typed)}
                      : std::nullopt;
}

std::string compact_json(const boost::json::value& value) {
    std::vector<std::string> parts;
    for (const auto& member : members_at(value, ""))
        parts.push_back(boost::json::serialize(member.key()) + ":" + compact_json(member.value()));
    for (const boost::json::value& item : list_at(value, "")) parts.push_back(compact_json(item));
    if (value.is_object()) return fmt::format("{{{}}}", fmt::join(parts, ","));
    if (value.is_array()) return fmt::format("[{}]", fmt::join(parts, ","));
    return value.is_double() ? plain_text(value) : boost::json::serialize(value);
}

}  // namespace layerbench
