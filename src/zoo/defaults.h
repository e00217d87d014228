#pragma once

#include <optional>

#include "tensor/preprocessing.h"
#include "zoo/zoo.h"

namespace edgewise {

/// How a zoo cuts a network and prepares its images. What the zoo does not say is empty.
struct ZooDefaults {
  std::string network;
  std::vector<std::string> start_nodes;
  std::vector<std::string> end_nodes;
  std::vector<float> mean;  ///< As in a Preprocessing: 0..255, in the model's own channel order.
  std::vector<float> deviation;
  std::optional<Color> color;
  std::optional<Fit> fit;
  int32_t short_side = 0;  ///< For a centre crop to the size of the zoo's own model.
  std::optional<int32_t> pad_value;
  bool lacks_script = false;  ///< The script may swap the colours and overrule the mean and std.

  static void fields(auto& self, auto&& field) {
    field("network", self.network);
    field("start_nodes", self.start_nodes);
    field("end_nodes", self.end_nodes);
    field("mean", self.mean);
    field("std", self.deviation);
    field("color", self.color);
    field("resize", self.fit);
    field("short_side", self.short_side);
    field("pad_value", self.pad_value);
  }
};

/// From `config`, which is `file` resolved, and from the model script that it names.
ZooDefaults zoo_defaults_of(const Zoo& zoo, const Path& file, const Document& config,
                            Reporter& reporter);

/// For the network that a model file's stem names; see `match_network`. If there is none, a note
/// gives the nearest names. Throws an Error if the zoo or that network cannot be read.
std::optional<ZooDefaults> find_zoo_defaults(const Path& root, std::string_view model_name,
                                             Reporter& reporter);

}  // namespace edgewise
