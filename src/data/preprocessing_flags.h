#pragma once

#include "ir/model.h"

namespace edgewise {

/// The preprocessing flags, as typed.
struct PreprocessingFlags {
  std::optional<std::string> color;
  std::optional<std::string> mean;
  std::optional<std::string> deviation;
  std::optional<std::string> resize;
  std::optional<int32_t> pad_value;
  std::optional<bool> antialias;

  bool any() const { return color || mean || deviation || resize || pad_value || antialias; }
};

/// Sets each image input's preprocessing: the flags, over what it has, over stated defaults.
void apply_preprocessing_flags(Description& description, const PreprocessingFlags& flags,
                               Reporter& reporter);

/// If the graph normalizes the input itself and the port's preprocessing gives it other values,
/// corrects the preprocessing, and gives the largest value that the graph expects.
std::optional<float> give_way_to_graph(Port& port);

/// To three digits, since configs give the scale as a rounded reciprocal.
bool normalize_alike(const Preprocessing& a, const Preprocessing& b);
/// Whether its mean or std seems to be for pixels of 0..1.
bool looks_meant_for_unit_pixels(const Preprocessing& preprocessing);

/// An input whose graph plainly normalizes pixels gets preprocessing that leaves them as they are.
void infer_preprocessings_from_graph(Description& description, Reporter& reporter);

}  // namespace edgewise
