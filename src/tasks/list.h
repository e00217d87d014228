#pragma once

#include "tasks/task.h"

namespace edgewise {

/// In the order of Decoder's kinds, in which they also try to recognise a model.
std::span<const Task* const> all_tasks();
const Task& task_for(const Decoder& decoder);
/// One for each decoder, or else the plain Task.
std::vector<const Task*> tasks_of(const Description& model);
/// The first of those, by which the model is measured.
inline const Task& task_of(const Description& model) { return *tasks_of(model).front(); }

// What all tasks give together.
/// For --task.
std::vector<std::string> task_names();
/// Gives the model its decoders and heads. Throws an Error if a --task does not fit.
std::vector<Recognition> recognise_tasks(Model& model, const ParseFlags& flags,
                                         const Metadata& metadata, Reporter& reporter);
/// The values of --task that an image model's outputs fit.
std::vector<std::string> tasks_that_fit(const Model& model);
/// Those that give its decoders again.
std::vector<std::string> named_tasks_of(const Description& model);
inline constexpr auto carried_tasks_key = "edgewise.tasks";
Judge judge_of(const Model& model);
std::vector<std::string> families_that_fit(const Model& model);
/// With what each holds.
std::vector<Wanted> wanted_heads(const Model& model);
/// Narrows `samples` to the labelled ones, and gives each one's truth.
std::vector<Truth> read_truths(SampleSet& samples, const LabelPaths& paths,
                               const Description& model, Reporter& reporter);

}  // namespace edgewise
