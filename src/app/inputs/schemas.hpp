#pragma once

#include "app/options.hpp"
#include "model/evidence.hpp"
#include "model/schema.hpp"
#include "sql/ddl/reader.hpp"

namespace unknot::app {

/// Applies files of DDL, one after another, to one schema. Throws InputError or io::ReadError.
class SchemaFiles {
 public:
  explicit SchemaFiles(const Options& options);

  /// Returns whether the file has any DDL.
  bool apply(const std::string& path);

  /// Applies the files and folders of --schema, and refuses one that defines nothing.
  Schema finish();

  std::vector<Warning> warnings;

 private:
  bool apply_folder(const std::string& folder);

  const Options& options_;
  sql::SchemaReader reader_;
};

/// Throws InputError if `input` is the file that -o names.
void refuse_to_overwrite(const std::string& input, const std::string& output);

}  // namespace unknot::app
