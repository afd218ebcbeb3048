#pragma once

#include <string_view>

namespace layerbench::loadgen {

/// A request that a user wrote as HTTP/1.1, taken apart for another protocol to carry.
struct RequestParts {
    explicit RequestParts(std::string_view bytes) {
        const std::size_t method_end = bytes.find(' ');
        const std::size_t line_end = bytes.find("\r\n");
        const std::size_t head_end = bytes.find("\r\n\r\n", line_end);
        method = bytes.substr(0, method_end);
        path = bytes.substr(method_end + 1, bytes.rfind(' ', line_end) - method_end - 1);
        header_lines = bytes.substr(line_end + 2, head_end - line_end);
        body = bytes.substr(head_end + 4);
    }

    /// Calls `use` with each name and value.
    template <typename Use>
    void for_each_header(Use use) const {
        for (std::string_view rest = header_lines; !rest.empty();) {
            const std::size_t colon = rest.find(':');
            const std::size_t end = rest.find("\r\n", colon);
            use(rest.substr(0, colon), rest.substr(colon + 2, end - colon - 2));
            rest.remove_prefix(end + 2);
        }
    }

    std::string_view method;
    std::string_view path;
    std::string_view header_lines;
    std::string_view body;
};

}  // namespace layerbench::loadgen
