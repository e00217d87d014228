#include "tasks/task.h"
#include "formats/text_file.h"
#include "runtime/results.h"
#include "tasks/list.h"

namespace edgewise {

std::vector<std::string> Task::class_names_in(const Path& file, const Description& model) const {
  return read_class_names(file, model.classes());
}

/// A model that is fed nonsense may be sure too, but then of the same for every image.
double Task::confidence(const Findings& own, const Findings& mirrored,
                        const Findings* other) const {
  return agreement(own, mirrored) - (other != nullptr ? agreement(own, *other) : 0);
}

const Path& Task::given_labels(const LabelPaths& paths, std::string_view wanted) {
  if (paths.labels) return *paths.labels;
  throw Error("labels-unmatched"_code, "the images have no labels", cat("give --labels ", wanted));
}

void Task::check_label_offset(int32_t, std::span<const Truth>, const Description&) const {
  throw Error("usage"_code, "--label-offset is for a classifier", "leave it out");
}

DecodeOptions Task::decoding(DecodeOptions flags, const Description&) const {
  const char* why = "the model is not a recognised detector";
  refuse_flag(flags.score_threshold.has_value(), "--score-threshold", why);
  refuse_flag(flags.iou_threshold.has_value(), "--iou-threshold", why);
  refuse_flag(flags.max_detections.has_value(), "--max-detections", why);
  return flags;
}

Findings Task::decode_dumps(const Dumps& dumps, std::span<const Wanted> wanted,
                            const Description& model, const DecodeOptions& options,
                            const std::optional<Placement>& placement, Reporter& reporter) const {
  const std::vector<Tensor> tensors = read_all(dumps, wanted, reporter);
  return model.decode(Decodable::from_chip(views_of(tensors), model.decoded_outputs().size(),
                                           Layout::nchw, placement),
                      options);
}

Table Task::table(const std::string& sample, const Findings& findings,
                  const Description& model) const {
  if (!model.decoders.empty()) {
    Description alone;
    alone.decoders = {*std::ranges::find_if(
        model.decoders, [&](const Decoder& one) { return &task_for(one) == this; })};
    return {sample, {{std::string(name)}, {caption_of(findings, alone)}}};
  }
  Table table{sample, {{"output", "shape"}}};
  for (const Shape& shape : findings.shapes) {
    const size_t index = table.rows.size() - 1;
    table.rows.push_back({model.outputs[index].name, cat(shape)});
    if (index >= findings.values.size() || findings.values[index].empty()) continue;
    table.rows[0].resize(3, "values");
    table.rows.back().push_back(join(findings.values[index], " "));
  }
  return table;
}

void Task::refuse_flag(bool is_given, const char* flag, const char* why) {
  if (is_given) throw Error("usage"_code, cat(flag, " has no use, since ", why), "leave it out");
}

}  // namespace edgewise
