#pragma once

#include <map>

#include "ir/model.h"

// An exported ONNX or TFLite file carries its preprocessing and class names as metadata.

namespace edgewise {

/// Empty if there are none.
std::map<std::string, std::string> metadata_to_carry(const Description& description);

/// Takes whatever still fits the model.
void adopt_carried_metadata(const std::map<std::string, std::string>& metadata,
                            Description& description, Reporter& reporter);

/// If the metadata shows an Ultralytics export, takes its preprocessing and class names.
void adopt_ultralytics_metadata(const std::map<std::string, std::string>& metadata,
                                Description& description, Reporter& reporter);

}  // namespace edgewise
