#pragma once

#include "tasks/cause.h"
#include "tensor/preprocessing.h"

// The preprocessing variants worth trying, and how two of them differ.

namespace edgewise {

/// Where a search starts if nothing is stated.
Preprocessing usual_preprocessing(const Port& port, Fit fit);

/// `base` with each common colour order, mean and std that the port can take, itself first if so.
std::vector<Preprocessing> with_each_normalization(const Preprocessing& base, const Port& port);
/// `base`, then the same with each other common way to resize.
std::vector<Preprocessing> with_each_resize(const Preprocessing& base, const Port& port,
                                            bool crops);

enum class Aspect { resize, normalization, color };

/// `preprocessing` with that aspect of `other`.
Preprocessing with_aspect(Preprocessing preprocessing, Aspect aspect, const Preprocessing& other);
/// The flags that state that aspect.
std::string flags_of(const Preprocessing& preprocessing, Aspect aspect);
/// What is wrong with that aspect of `used`.
Cause describe_difference(const Preprocessing& used, const Preprocessing& right, Aspect aspect);

}  // namespace edgewise
