#pragma once

#include "targets/limit.h"

namespace edgewise::hailo {

/// Version 3 of the Dataflow Compiler serves Hailo-8, and version 5 serves Hailo-10 and Hailo-15.
enum class Line { hailo8, hailo10 };

/// Where the model zoo compiles a network that a document rules out, the zoo is believed.
std::vector<Limit> limits(Line line);

}  // namespace edgewise::hailo
