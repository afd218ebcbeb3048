#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/paths.hpp"

namespace layerbench {

/// The values of a variable.
struct DataTable {
    std::vector<std::string> columns;  ///< Their names. Empty for a plain list.
    std::vector<std::string> cells;    ///< Row by row.
};

/// A `.csv` or `.tsv` file, whose first row names the columns, or else a text file with a value on each line.
DataTable read_data_file(const fs::path& file);

/// `file` is for messages.
DataTable parse_csv(std::string_view text, const fs::path& file);

}  // namespace layerbench
