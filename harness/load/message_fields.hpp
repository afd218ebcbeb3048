#pragma once

#include <boost/algorithm/hex.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>
#include <string>
#include <vector>

// The plain values in a message. JSON holds only UTF-8, so what may be any bytes goes as hex digits.
namespace layerbench {

using Message = boost::json::value;

template <typename T>
T field(const Message& message, const char* key) {
    return boost::json::value_to<T>(message.at(key));
}

template <typename Enum>
Enum choice_at(const Message& message, const char* key) {
    return static_cast<Enum>(field<int>(message, key));
}

inline std::string bytes_at(const Message& message, const char* key) {
    return boost::algorithm::unhex(field<std::string>(message, key));
}

inline boost::json::array to_message(const std::vector<std::string>& texts) {
    boost::json::array items;
    for (const std::string& text : texts) items.emplace_back(boost::algorithm::hex(text));
    return items;
}

inline std::vector<std::string> texts_at(const Message& message, const char* key) {
    auto texts = field<std::vector<std::string>>(message, key);
    for (std::string& text : texts) text = boost::algorithm::unhex(text);
    return texts;
}

}  // namespace layerbench
