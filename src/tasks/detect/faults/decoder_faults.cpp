#include "tasks/detect/faults/decoder_faults.h"

#include <set>

#include "tasks/detect/faults/misreadings.h"
#include "tasks/detect/faults/suspects.h"

namespace edgewise {
namespace {

/// So many of an image's detections are looked for, from all along its list.
constexpr size_t most_compared = 40;
/// A score that a board's rounding does not take below any usual threshold.
constexpr float sure_score = 0.6F;

std::string percent(double share) { return cat(fixed_text(100 * share, 0), "%"); }

std::vector<Detection> all_given(std::span<const DecodedImage> images) {
  std::vector<Detection> all;
  for (const DecodedImage& image : images) {
    append(all, image.given);
  }
  return all;
}

/// Faults that the numbers show by themselves.
std::optional<Cause> plain_fault(std::span<const Detection> given, const Detector& detector) {
  const auto is_speck = [](const Detection& found) {
    return std::ranges::all_of(found.box, [](float at) { return at < 4; });
  };
  const auto specks = std::ranges::count_if(given, is_speck);
  if (specks > std::ssize(given) * 9 / 10) {
    return Cause{Fault::normalized_boxes, "coordinates from 0 to 1 are read as pixels",
                 cat(specks, " of ", given.size(), " boxes lie in the top-left corner"),
                 "multiply them by the input's width and height before undoing the letterbox"};
  }
  const auto best = std::max_element(
      given.begin(), given.end(), [](const auto& a, const auto& b) { return a.score < b.score; });
  if (best == given.end() || best->score <= 1.05F ||
      detector.scoring.activation == Activation::none) {
    return std::nullopt;
  }
  return Cause{Fault::sigmoid_missing, "logits are used as scores",
               cat("scores reach ", fixed_text(best->score, 1), ", which no probability does"),
               cat("apply the ", detector.scoring.activation, " in the decoder")};
}

/// Objects that the user's decoder should have found, and has not.
std::optional<Cause> missed_objects(std::span<const DecodedImage> images, bool has_classes) {
  int32_t highest = -1;
  for (const Detection& given : all_given(images)) highest = std::max(highest, given.class_index);
  int found = 0;
  int missed = 0;
  int beyond = 0;
  for (const DecodedImage& image : images) {
    for (const Detection& own :
         detect(image.right.detector, views_of(image.right.heads), Layout::nchw,
                {sure_score, {}, {}, false}, image.placement)) {
      const auto is_it = [&](const Detection& given) { return overlap(given.box, own.box) > 0.4F; };
      const bool is_found = std::ranges::any_of(image.given, is_it);
      ++(is_found ? found : missed);
      if (!is_found && own.class_index > highest) ++beyond;
    }
  }
  const int32_t classes = images[0].right.detector.classes;
  if (has_classes && highest >= 0 && beyond >= 3 && beyond > missed * 3 / 4) {
    return Cause{Fault::class_count,
                 cat("the decoder reads only some of the ", classes, " classes"),
                 cat("it misses ", beyond, " clear objects, all of classes above ", highest),
                 cat("set its class count to ", classes)};
  }
  if (missed <= 3 * found) return std::nullopt;
  return Cause{Fault::unexplained, "the board misses what the model finds here",
               cat("it has ", found, " of ", found + missed, " clear objects"),
               "give its input with --device-input, and its outputs to `verify --device-outputs`"};
}

void thin_out(std::vector<Detection>& given) {
  // Weak detections are so many that any decoder has some like them.
  const auto is_weak = [](const Detection& found) { return found.score < 0.1F; };
  if (!std::ranges::all_of(given, is_weak)) std::erase_if(given, is_weak);
  std::vector<Detection> kept(std::min(given.size(), most_compared));
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = given[i * given.size() / kept.size()];
  given = std::move(kept);
}

class Inquiry {
 public:
  Inquiry(std::vector<DecodedImage> images, bool has_classes)
      : images_(std::move(images)), has_classes_(has_classes) {
    for (DecodedImage& image : images_) thin_out(image.given);
    rightly_ = share_of({{}, decoded_rightly}, images_);
    best_ = rightly_ + 0.12;
  }

  std::optional<Cause> run() {
    if (best_ >= 1) return std::nullopt;
    constexpr size_t most_images = 6;
    std::stable_sort(images_.begin(), images_.end(),
                     [](const auto& a, const auto& b) { return a.given.size() > b.given.size(); });
    images_.erase(images_.begin() + std::min<int64_t>(std::ssize(images_), most_images),
                  images_.end());
    rightly_ = share_of({{}, decoded_rightly}, images_);
    best_ = std::max(rightly_ + 0.12, 0.45);
    for (DecodedImage& image : images_) {
      image.heads = in_each_order(image.right);
      image.tables = in_each_order(as_table(image.right));
    }
    for (const Suspect& suspect : usual_suspects(images_[0])) examine(suspect);
    if (best_ < 0.9) examine_class_counts();
    if (culprit_ || rightly_ >= 0.5) return culprit_;
    return Cause{
        Fault::unexplained, "the detections are not this model's for these images",
        cat("a right decoder gives ", percent(rightly_), " of them, and no faulty one most"),
        "give the board's input with --device-input, and its outputs to `decode`"};
  }

 private:
  double share_of(const Suspect& suspect, std::span<const DecodedImage> images) const {
    return share_reproduced(images, suspect.simulate,
                            {suspect.in.classes && has_classes_, suspect.in.sizes});
  }

  void examine(const Suspect& suspect) {
    const double share = share_of(suspect, images_);
    if (share <= best_) return;
    best_ = share + 0.02;
    culprit_ = suspect.cause;
    culprit_->evidence = cat("a decoder with this fault gives ", percent(share),
                             " of the detections, and a right one ", percent(rightly_));
  }

  /// They are many, so one image picks those that are worth the others.
  void examine_class_counts() {
    const int32_t classes = images_[0].right.detector.classes;
    int32_t fewest = 1;
    for (const Detection& given : all_given(images_)) {
      fewest = std::max(fewest, given.class_index + 1);
    }
    std::set<int32_t> counts{20, 80, 81, 90, 91, classes - 1, classes + 1};
    for (int32_t count = fewest; count < std::min(fewest, 1000) + 24; ++count) counts.insert(count);
    for (const int32_t count : counts) {
      if (count < fewest || count == classes || best_ > 0.95) continue;
      for (const Suspect& suspect : class_count_suspects(images_[0], count)) {
        if (share_of(suspect, std::span(images_).first(1)) > 0.4) examine(suspect);
      }
    }
  }

  std::vector<DecodedImage> images_;
  bool has_classes_;
  double rightly_ = 0;  ///< The share of the detections that a right decoder gives.
  double best_ = 0;     ///< That which a suspect must exceed.
  std::optional<Cause> culprit_;
};

}  // namespace

std::optional<Cause> examine_detections(std::vector<DecodedImage> images, bool has_classes) {
  const std::vector<Detection> given = all_given(images);
  std::optional<Cause> missed = missed_objects(images, has_classes);
  if (given.empty()) return missed;
  std::optional<Cause> plain = plain_fault(given, images[0].right.detector);
  if (plain && plain->fault == Fault::normalized_boxes) return plain;
  // Boxes that are read as scores also exceed 1, so a decoder that gives the same has the last
  // word.
  const std::optional<Cause> found = Inquiry(std::move(images), has_classes).run();
  if (plain && (!found || found->fault == Fault::unexplained)) return plain;
  return found ? found : missed;
}

void require_detector(const Description& model, const Path& file) {
  if (model.decoder<Detector>() != nullptr) return;
  throw Error("head-not-recognised"_code, cat("`", file, "` is not a recognised detector"),
              "name its head with --decoder, or leave out --detections and --decoder-settings");
}

DecodedImage::DecodedImage(const Description& model, std::vector<Tensor> planar_heads,
                           Placement placement, std::vector<Detection> given)
    : right{*model.decoder<Detector>(), std::move(planar_heads)},
      placement(placement),
      input{model.inputs[0].image_size()[2], model.inputs[0].image_size()[1]},
      given(std::move(given)) {
  for (Tensor& head : right.heads) head = head.item(0, model.batch());
  right.detector.batch = 1;
}

}  // namespace edgewise
