#pragma once

#include "base/files.h"
#include "data/transform/transformers.h"

namespace edgewise::transform {

/// How an image enters a chain, with its channels last: BGR or RGB in uint8, or RGB in 0..1.
enum class Reading { opencv, pillow, skimage };
constexpr auto names(Reading) { return std::array{"opencv", "pillow", "skimage"}; }

/// Transformers, one after another. All here throws Errors.
class Chain {
 public:
  /// Calls as Python spells them.
  void add(std::string_view text);
  /// A YAML list of them, alone or under `transformers` beside `read_mode`.
  void add_file(const Path& path);

  std::optional<Reading> reading;

  Tensor read(const Image& image) const;
  /// `source` is for messages.
  Work apply(Tensor values, const Path& source) const;
  /// The result in natural colours, as far as the chain keeps them. Null if it is no image.
  std::optional<Image> preview(Tensor values) const;

 private:
  struct Link {
    const Transformer* transformer;
    Transformer::Step step;
  };

  void add(Call call);

  std::vector<Link> links_;
};

}  // namespace edgewise::transform
