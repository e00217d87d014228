#pragma once

#include "tasks/task.h"

namespace edgewise {

/// In the order of Decoder's kinds, in which they also try to recognise a model.
std::span<const Task* const> all_tasks();
/// One for each decoder, or else the plain Task.
std::vector<const Task*> tasks_of(const Description& model);
/// The first of those, by which the model is measured.
inline const Task& task_of(const Description& model) { return *tasks_of(model).front(); }

// What all tasks give together.
std::vector<std::string> families_that_fit(const Model& model);
/// With what each holds.
std::vector<Wanted> wanted_heads(const Model& model);
/// Narrows `samples` to the labelled ones, and gives each one's truth.
std::vector<Truth> read_truths(SampleSet& samples, const LabelPaths& paths,
                               const Description& model, Reporter& reporter);

}  // namespace edgewise
