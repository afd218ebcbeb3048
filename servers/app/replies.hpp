#pragma once

#include <boost/json/fwd.hpp>
#include <string>
#include <string_view>

#include "servers/service.hpp"

namespace layerbench::servers::app {

Reply reply_text(Exchange& exchange, std::string&& text, std::string_view type = "text/plain");
Reply reply_json(Exchange& exchange, http::status status, const boost::json::object& body);

/// Answers `{"error": message}`.
Reply reply_error(Exchange& exchange, http::status status, std::string_view message);

}  // namespace layerbench::servers::app
