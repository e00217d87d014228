#pragma once

#include <unordered_map>

#include "ir/model.h"

namespace edgewise {

/// How a label came by its class.
enum class Numbering : uint8_t { named, stated, assumed };

/// TensorFlow's ImageNet models put a background class before the 1000.
inline constexpr int32_t imagenet_with_background = 1001;

bool is_background(std::string_view name);
/// Roboflow puts the project's name, as category 0, before the real ones.
bool is_parent_category(const Document& category);

/// Finds a model's classes by name: as spelled, or else in any case and with `_` or `-` for blanks.
class ClassFinder {
 public:
  explicit ClassFinder(const Description& model);
  std::optional<int32_t> operator()(const std::string& name) const;

 private:
  std::unordered_map<std::string, int32_t> exact_;
  std::unordered_map<std::string, int32_t> loose_;
};

/// One of a data set's own classes.
struct Category {
  std::string name;
  bool is_used = true;
  bool is_parent = false;
};

struct ClassMatch {
  std::vector<std::optional<int32_t>> classes;  ///< Null for a category that is left out.
  Numbering numbering = Numbering::named;
};

/// By name, or else in their order if no name contradicts it. Otherwise throws an Error, which
/// speaks of `what`, such as "categories in `x.json`". With `has_background`, the model
/// may have one more class before them.
ClassMatch match_classes(std::span<const Category> categories, std::string_view what,
                         const Description& model, Reporter& reporter, bool has_background = false);

}  // namespace edgewise
