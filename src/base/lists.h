#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <vector>

namespace edgewise {

/// What `function`, which may be a member, gives for each item.
template <class Items, class Function>
auto mapped(const Items& items, Function function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(items)))>> results;
  results.reserve(std::distance(std::begin(items), std::end(items)));
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

template <class Items, class Item>
bool contains(const Items& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

template <class List, class Items>
void append(List& list, const Items& more) {
  list.insert(list.end(), std::begin(more), std::end(more));
}

}  // namespace edgewise
