#pragma once

#include "app/options.hpp"
#include "model/schema.hpp"

namespace unknot::app {

/// The tables and triggers of a dump. Throws io::ReadError.
Schema schema_in(const std::string& path, const std::string& encoding);

/// Of all the --schema files. Throws InputError for one that defines nothing.
Schema schema_from(const Options& options);

/// Throws InputError if `input` is the file that -o names.
void refuse_to_overwrite(const std::string& input, const std::string& output);

}  // namespace unknot::app
