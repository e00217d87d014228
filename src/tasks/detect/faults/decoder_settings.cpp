#include "tasks/detect/faults/decoder_faults.h"

#include <cmath>
#include <map>

#include "formats/text_file.h"
#include "formats/yaml.h"
#include "tasks/detect/task.h"

namespace edgewise {
namespace {

using Numbers = std::vector<double>;

void flatten(const Document& value, Numbers& numbers) {
  if (!value.is<Document::List>()) return numbers.push_back(value.number());
  for (const Document& item : value.as<Document::List>()) flatten(item, numbers);
}

/// The first entry with one of these keys, at any depth.
const Document* find_any(const Document& map, std::span<const std::string_view> keys) {
  if (!map.is<Document::Map>()) return nullptr;
  for (const auto& [key, value] : map.as<Document::Map>()) {
    std::string spelling = lowercase(key);
    std::replace(spelling.begin(), spelling.end(), '-', '_');
    const bool is_it = contains(keys, spelling);
    if (is_it && !value.is<Document::Map>() && !value.is<std::nullptr_t>()) return &value;
  }
  for (const auto& [key, value] : map.as<Document::Map>()) {
    if (const Document* inner = find_any(value, keys)) return inner;
  }
  return nullptr;
}

class Examiner {
 public:
  Examiner(const Document& file, const Description& description)
      : file_(file), description_(description), detector_(detector_of(description)) {}

  std::vector<Cause> run() {
    check_classes();
    check_levels();
    check_sigmoid();
    if (const Document* bins = find({"reg_max", "regression_length", "reg"});
        bins != nullptr && detector_.box_coding == BoxCoding::dfl) {
      compare(Fault::box_format, "number of bins", numbers_in(bins), {1.0 * *detector_.reg_max});
    }
    if (const Document* size = find({"image_dims"})) {
      const auto [channels, height, width] = description_.inputs[0].image_size();
      compare(Fault::strides, "input size", numbers_in(size),
              {static_cast<double>(height), static_cast<double>(width)});
    }
    require(!found_.empty(),
            "it has none of the keys classes, anchors, strides, reg_max and sigmoid");
    return std::move(causes_);
  }

  const std::vector<std::string>& keys_found() const { return found_; }

 private:
  const Document* find(std::initializer_list<std::string_view> keys) {
    const Document* found = find_any(file_, keys);
    if (found != nullptr) found_.emplace_back(*keys.begin());
    return found;
  }

  static Numbers numbers_in(const Document* value) {
    Numbers numbers;
    if (value != nullptr) flatten(*value, numbers);
    return numbers;
  }

  void compare(Fault fault, const char* what, const Numbers& given, const Numbers& right) {
    const auto is_near = [](double a, double b) { return std::abs(a - b) < 0.51; };
    if (given.empty() ||
        std::equal(given.begin(), given.end(), right.begin(), right.end(), is_near)) {
      return;
    }
    causes_.push_back(
        {fault, cat("the decoder does not have the model's ", what),
         cat("its settings say ", join(given, ","), ", and the model has ", join(right, ",")),
         cat("use ", join(right, ","))});
  }

  void check_classes() {
    const Document* given = find({"classes", "num_classes", "class_num", "classes_num", "nc"});
    if (given == nullptr) return;
    const double count = given->is<Document::List>()
                             ? static_cast<double>(given->as<Document::List>().size())
                             : given->number();
    const bool counts_background = detector_.scoring.background && count == detector_.classes + 1;
    if (!counts_background) {
      compare(Fault::class_count, "class count", {count}, {1.0 * detector_.classes});
    }
  }

  /// Hailo's NMS config has an entry for each stride, in any order.
  void read_decoders(const Document& decoders, Numbers& strides, Numbers& anchors) const {
    std::multimap<double, const Document*> by_stride;
    for (const Document& one : decoders.as<Document::List>()) {
      if (const Document* stride = one.find("stride")) by_stride.emplace(stride->number(), &one);
    }
    for (const auto& [stride, one] : by_stride) {
      strides.push_back(stride);
      const Numbers widths = numbers_in(one->find("w"));
      const Numbers heights = numbers_in(one->find("h"));
      for (size_t i = 0; i < std::min(widths.size(), heights.size()); ++i) {
        anchors.insert(anchors.end(), {widths[i], heights[i]});
      }
    }
  }

  void check_levels() {
    Numbers strides = numbers_in(find({"strides", "stride"}));
    Numbers anchors = numbers_in(find({"anchors", "anchor", "anchors_table"}));
    if (const Document* decoders = find({"bbox_decoders"});
        decoders != nullptr && strides.empty()) {
      read_decoders(*decoders, strides, anchors);
    }
    Numbers own_strides(detector_.strides.begin(), detector_.strides.end());
    std::vector<std::vector<Anchor>> levels =
        detector_.anchors.value_or(std::vector<std::vector<Anchor>>());
    // A decoder may go from the coarsest output to the finest, if its anchors do too.
    if (strides.size() > 1 &&
        std::equal(strides.rbegin(), strides.rend(), own_strides.begin(), own_strides.end())) {
      std::reverse(own_strides.begin(), own_strides.end());
      std::reverse(levels.begin(), levels.end());
    }
    compare(Fault::strides, "strides", strides, own_strides);
    Numbers own_anchors;
    for (const std::vector<Anchor>& level : levels) {
      for (const Anchor& anchor : level) {
        own_anchors.insert(own_anchors.end(), {anchor[0], anchor[1]});
      }
    }
    if (!detector_.anchors && !anchors.empty()) {
      causes_.push_back({Fault::anchors, "the decoder is for a head with anchors",
                         "this model's has none",
                         cat("use a decoder for ", detector_.box_coding, " boxes")});
    }
    if (detector_.anchors && detector_.box_coding != BoxCoding::prior) {
      compare(Fault::anchors, "anchors", anchors, own_anchors);
    }
  }

  void check_sigmoid() {
    const Document* given = find({"sigmoid"});
    const bool needed = detector_.scoring.activation != Activation::none;
    if (given == nullptr ||
        (given->is<int64_t>() ? given->number() != 0 : given->as<bool>()) == needed) {
      return;
    }
    causes_.push_back({needed ? Fault::sigmoid_missing : Fault::sigmoid_twice,
                       needed ? "logits are used as scores" : "the sigmoid is applied twice",
                       cat("the tensors at the cut hold ", needed ? "logits" : "probabilities"),
                       needed ? "apply it in the decoder, unless the board's model ends in one"
                              : "leave the decoder's out"});
  }

  const Document& file_;
  const Description& description_;
  const Detector& detector_;
  std::vector<std::string> found_;
  std::vector<Cause> causes_;
};

}  // namespace

std::vector<Cause> examine_settings(const Path& path, const Description& description,
                                    Reporter& reporter) {
  std::string place;
  try {
    const std::string text = read_text(path);
    const Document file =
        lowercase(path.extension().string()) == ".json" ? from_json(text) : from_yaml(text);
    Examiner examiner(file, description);
    try {
      std::vector<Cause> causes = examiner.run();
      reporter.note("check-skipped"_code,
                    cat("of `", path, "`, only these are checked: ", join(examiner.keys_found())));
      return causes;
    } catch (const Invalid&) {
      if (!examiner.keys_found().empty()) place = cat(", at its ", examiner.keys_found().back());
      throw;
    }
  } catch (const Invalid& cause) {
    throw Error("detections-invalid"_code,
                cat("cannot read `", path, "`", place, ": ", cause.what()),
                "give Hailo's NMS config, or a file such as {classes: 80, strides: [8, 16, 32]}");
  }
}

}  // namespace edgewise
