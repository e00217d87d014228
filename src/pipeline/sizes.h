#pragma once

#include "pipeline/model_file.h"

namespace edgewise {

/// Parses the archive's source again for each of these smaller sizes, and states them in its
/// inputs.
void add_smaller_sizes(Archive& archive, const Path& path, GivenInputs given,
                       std::span<const InputShapes> sizes, const ParseFlags& flags);

/// The file's model at that stage for each of its smaller sizes, with the same weights.
std::vector<Model> smaller_sizes_at(const ModelFile& file, Stage stage);

}  // namespace edgewise
