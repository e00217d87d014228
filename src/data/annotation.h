#pragma once

#include "ir/model.h"

namespace edgewise {

/// With this machine's fonts, where the names need them. `model` must outlive it.
Letterer letterer_for(const Description& model);

Image annotated(Image image, const Findings& findings, const Description& model);

/// What `-o` writes of a sample's findings, as the ends of the files' names and their bytes.
std::vector<std::pair<std::string, std::string>> files_of(const Findings& findings,
                                                          std::optional<Image> image,
                                                          const Description& model);
/// With no side longer than that.
Image shrunk(Image image, int64_t longest_side);

}  // namespace edgewise
