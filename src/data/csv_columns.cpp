#include "data/csv_columns.h"

#include "base/text.h"

namespace edgewise {
namespace {

std::vector<std::string> csv_cells(std::string_view row, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (size_t at = 0; at < row.size(); ++at) {
    const bool is_mark = row[at] == '"' && (is_quoted || trim(cells.back()).empty());
    if (is_mark && !(is_quoted && row.substr(at).starts_with("\"\""))) {
      is_quoted = !is_quoted;
    } else if (row[at] == separator && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += row[is_mark ? ++at : at];
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

}  // namespace

std::optional<CsvColumns> CsvColumns::titled(std::string_view heading, Titles first,
                                             Titles second) {
  const size_t gap = heading.find_first_of(",;\t");
  if (gap == std::string_view::npos) return std::nullopt;
  const std::vector<std::string> titles = csv_cells(lowercase(heading), heading[gap]);
  const auto column = [&](Titles endings, size_t taken) {
    for (const std::string_view ending : endings) {
      for (size_t at = 0; at < titles.size(); ++at) {
        if (at != taken && titles[at].ends_with(ending)) return at;
      }
    }
    return titles.size();
  };
  CsvColumns columns;
  columns.separator_ = heading[gap];
  columns.second_ = column(second, titles.size());
  columns.first_ = column(first, columns.second_);
  if (std::max(columns.first_, columns.second_) == titles.size()) return std::nullopt;
  return columns;
}

std::pair<std::string, std::string> CsvColumns::cells(std::string_view row) const {
  std::vector<std::string> all = csv_cells(row, separator_);
  all.resize(std::max(first_, second_) + 1);
  return {std::move(all[first_]), std::move(all[second_])};
}

}  // namespace edgewise
