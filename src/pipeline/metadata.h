#pragma once

#include <map>

#include "formats/source.h"
#include "zoo/defaults.h"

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

/// Cuts where the zoo does. Its names fit one export only, so if they are stale a note says so.
void adopt_cut(const ZooDefaults& zoo_defaults, Import& import, Reporter& reporter);

/// Takes the zoo's preprocessing for a model with one image input, if it fits.
void adopt_preprocessing(const ZooDefaults& zoo_defaults, Description& description,
                         Reporter& reporter);

}  // namespace edgewise
