#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace edgewise {

/// Two columns of a table whose cells are divided by commas, semicolons or tabs.
class CsvColumns {
 public:
  /// How a column's title may end, in small letters, likeliest first.
  using Titles = std::initializer_list<std::string_view>;

  /// Null unless `heading` has both.
  static std::optional<CsvColumns> titled(std::string_view heading, Titles first, Titles second);

  /// A cell that the row lacks is empty.
  std::pair<std::string, std::string> cells(std::string_view row) const;

 private:
  char separator_ = ',';
  size_t first_ = 0;
  size_t second_ = 0;
};

}  // namespace edgewise
