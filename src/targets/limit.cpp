#include "targets/limit.h"

namespace edgewise {
namespace {

NodeCheck by_label(std::string_view words, bool listed_ones_pass) {
  const std::vector<std::string> labels = mapped(split(words, ' '), text_of<std::string_view>);
  for (const std::string_view label : labels) {
    require(is_operator_label(label), "a limit lists `", label, "`, which is not an operator");
  }
  return [labels, listed_ones_pass](const Site& site) {
    const std::string label = operator_label(site.node().op);
    const bool listed = site.as<Opaque>() == nullptr && contains(labels, label);
    return unless(listed == listed_ones_pass, "the operator is ", label);
  };
}

}  // namespace

Limits joined(std::initializer_list<Limits> topics) {
  Limits all;
  for (const Limits& topic : topics) append(all, topic);
  return all;
}

NodeCheck only_operators(std::string_view labels) { return by_label(labels, true); }

NodeCheck no_operators(std::string_view labels) { return by_label(labels, false); }

NodeCheck only_real_numbers() {
  return [](const Site& site) -> Breach {
    for (const Type& type : site.tensors()) {
      if (!type.is_real()) return cat("it has a tensor of ", type.dtype);
    }
    return std::nullopt;
  };
}

std::string sides(const Window& window, int32_t Slide::*property) {
  return cat(window.y.*property, "x", window.x.*property);
}

int32_t largest(const Window& window, int32_t Slide::*property) {
  return std::max(window.y.*property, window.x.*property);
}

int32_t largest_padding(const Window& window) {
  return std::max(largest(window, &Slide::pad_before), largest(window, &Slide::pad_after));
}

}  // namespace edgewise
