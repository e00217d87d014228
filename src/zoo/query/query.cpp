#include "zoo/query/query.h"

#include "zoo/query/values.h"

namespace edgewise {
namespace {

Error explained(std::string_view text, const query::Fault& fault) {
  constexpr size_t most_shown = 30;
  std::vector<std::string_view> rest = query::characters(text.substr(fault.offset()));
  if (rest.size() > most_shown) {
    rest.resize(most_shown);
    rest.emplace_back("...");
  }
  return {
      "query-invalid"_code,
      cat("at character ", query::characters(text.substr(0, fault.offset())).size() + 1,
          " of the query (", rest.empty() ? "its end" : join(rest, ""), "): ", fault.what()),
      "a query is JMESPath, such as 'networks[?info.task==`classification`].network'; put it in "
      "single quotes, or the shell runs what is in backticks"};
}

}  // namespace

Query::Query(std::string text) : text_(std::move(text)) {
  try {
    expression_ = query::parse(text_);
  } catch (const query::Fault& fault) {
    throw explained(text_, fault);
  }
}

Document Query::search(const Document& root) const {
  try {
    return query::evaluate(expression_, root);
  } catch (const query::Fault& fault) {
    throw explained(text_, fault);
  }
}

}  // namespace edgewise
