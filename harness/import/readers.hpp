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
void read_siege(ImportInput& input, RequestSink& sink);
void read_http_file(ImportInput& input, RequestSink& sink);
void read_postman(ImportInput& input, RequestSink& sink);
void read_openapi(ImportInput& input, RequestSink& sink);

/// Of a format that must be read whole.
inline constexpr std::size_t max_document_mib = 64;

/// A body that the input names as @FILE, in the working folder or beside the input. Throws UsageError.
std::string read_named_body(std::string_view name, const ImportInput& input);

struct ImportFormat {
    std::string name;
    void (*read)(ImportInput&, RequestSink&);
};

const std::vector<ImportFormat>& import_formats();

/// The name of the format that the file has, by its start and its name.
std::string format_of(const ImportInput& input);

}  // namespace layerbench
