#pragma once

#include <string>
#include <vector>

#include "harness/import/input.hpp"
#include "harness/import/seen_request.hpp"

// The formats that can be imported. Each reader refuses, by its line, what is not of its format.
namespace layerbench {

/// The URL that a line of a list ends with, less the HTTP/1.1 of a request line. Refuses further columns.
std::string listed_url(std::string_view text, const ImportInput& input);

void read_urls(ImportInput& input, RequestSink& sink);
void read_access_log(ImportInput& input, RequestSink& sink);
void read_har(ImportInput& input, RequestSink& sink);
void read_vegeta(ImportInput& input, RequestSink& sink);
void read_curl(ImportInput& input, RequestSink& sink);

/// A body that this line of the input names as @FILE, in the working folder or beside the input.
std::string read_named_body(std::string_view name, const ImportInput& input, std::size_t line);

struct ImportFormat {
    std::string name;
    void (*read)(ImportInput&, RequestSink&);
};

const std::vector<ImportFormat>& import_formats();

/// The name of the format that a file with this start has.
std::string format_of(std::string_view start);

}  // namespace layerbench
