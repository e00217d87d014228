#include "tasks/detect/faults/decoder_faults.h"

#include <set>

#include "tasks/detect/faults/misreadings.h"
#include "tasks/detect/faults/suspects.h"

namespace edgewise {
namespace {

/// So many of a picture's detections are looked for, from all along its list.
constexpr size_t most_compared = 40;
/// A score that a board's rounding does not take below any usual threshold.
constexpr float sure_score = 0.6F;

std::string percent(double share) { return cat(fixed_text(100 * share, 0), "%"); }

std::vector<Detection> all_given(std::span<const DecodedPicture> pictures) {
  std::vector<Detection> all;
  for (const DecodedPicture& picture : pictures) {
    append(all, picture.given);
  }
  return all;
}

/// Faults that the numbers show by themselves.
std::optional<Cause> plain_fault(std::span<const Detection> given, const Detector& detector) {
  const auto is_speck = [](const Detection& found) {
    return std::all_of(found.box.begin(), found.box.end(), [](float at) { return at < 4; });
  };
  const auto specks = std::count_if(given.begin(), given.end(), is_speck);
  if (specks > std::ssize(given) * 9 / 10) {
    return Cause{Fault::normalized_boxes, "coordinates from 0 to 1 are taken for pixels",
                 cat(specks, " of ", given.size(), " boxes lie in the top-left corner"),
                 "multiply them by the input's width and height before undoing the letterbox"};
  }
  const auto best = std::max_element(
      given.begin(), given.end(), [](const auto& a, const auto& b) { return a.score < b.score; });
  if (best == given.end() || best->score <= 1.05F ||
      detector.scoring.activation == Activation::none) {
    return std::nullopt;
  }
  return Cause{Fault::sigmoid_missing, "logits are taken for scores",
               cat("scores reach ", fixed_text(best->score, 1), ", which no probability does"),
               cat("apply the ", detector.scoring.activation, " in the decoder")};
}

/// Objects that the user's decoder should have found, and has not.
std::optional<Cause> missed_objects(std::span<const DecodedPicture> pictures, bool has_classes) {
  int32_t highest = -1;
  for (const Detection& given : all_given(pictures)) highest = std::max(highest, given.class_index);
  int found = 0;
  int missed = 0;
  int beyond = 0;
  for (const DecodedPicture& picture : pictures) {
    for (const Detection& own :
         detect(picture.right.detector, views_of(picture.right.heads), Layout::nchw,
                {sure_score, {}, {}, false}, picture.placement)) {
      const auto is_it = [&](const Detection& given) { return overlap(given.box, own.box) > 0.4F; };
      const bool is_found = std::any_of(picture.given.begin(), picture.given.end(), is_it);
      ++(is_found ? found : missed);
      if (!is_found && own.class_index > highest) ++beyond;
    }
  }
  const int32_t classes = pictures[0].right.detector.classes;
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
  if (!std::all_of(given.begin(), given.end(), is_weak)) std::erase_if(given, is_weak);
  std::vector<Detection> kept(std::min(given.size(), most_compared));
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = given[i * given.size() / kept.size()];
  given = std::move(kept);
}

class Inquiry {
 public:
  Inquiry(std::vector<DecodedPicture> pictures, bool has_classes)
      : pictures_(std::move(pictures)), has_classes_(has_classes) {
    for (DecodedPicture& picture : pictures_) thin_out(picture.given);
    rightly_ = share_of({{}, decoded_rightly}, pictures_);
    best_ = rightly_ + 0.12;
  }

  std::optional<Cause> run() {
    if (best_ >= 1) return std::nullopt;
    constexpr size_t most_pictures = 6;
    std::stable_sort(pictures_.begin(), pictures_.end(),
                     [](const auto& a, const auto& b) { return a.given.size() > b.given.size(); });
    pictures_.erase(pictures_.begin() + std::min<int64_t>(std::ssize(pictures_), most_pictures),
                    pictures_.end());
    rightly_ = share_of({{}, decoded_rightly}, pictures_);
    best_ = std::max(rightly_ + 0.12, 0.45);
    for (DecodedPicture& picture : pictures_) {
      picture.heads = in_each_order(picture.right);
      picture.tables = in_each_order(as_table(picture.right));
    }
    for (const Suspect& suspect : usual_suspects(pictures_[0])) examine(suspect);
    if (best_ < 0.9) examine_class_counts();
    if (culprit_ || rightly_ >= 0.5) return culprit_;
    return Cause{
        Fault::unexplained, "the detections are not this model's for these pictures",
        cat("a right decoder gives ", percent(rightly_), " of them, and no faulty one most"),
        "give the board's input with --device-input, and its outputs to `decode`"};
  }

 private:
  double share_of(const Suspect& suspect, std::span<const DecodedPicture> pictures) const {
    return share_reproduced(pictures, suspect.simulate,
                            {suspect.in.classes && has_classes_, suspect.in.sizes});
  }

  void examine(const Suspect& suspect) {
    const double share = share_of(suspect, pictures_);
    if (share <= best_) return;
    best_ = share + 0.02;
    culprit_ = suspect.cause;
    culprit_->evidence = cat("a decoder with this fault gives ", percent(share),
                             " of the detections, and a right one ", percent(rightly_));
  }

  /// They are many, so one picture picks those that are worth the others.
  void examine_class_counts() {
    const int32_t classes = pictures_[0].right.detector.classes;
    int32_t fewest = 1;
    for (const Detection& given : all_given(pictures_)) {
      fewest = std::max(fewest, given.class_index + 1);
    }
    std::set<int32_t> counts{20, 80, 81, 90, 91, classes - 1, classes + 1};
    for (int32_t count = fewest; count < std::min(fewest, 1000) + 24; ++count) counts.insert(count);
    for (const int32_t count : counts) {
      if (count < fewest || count == classes || best_ > 0.95) continue;
      for (const Suspect& suspect : class_count_suspects(pictures_[0], count)) {
        if (share_of(suspect, std::span(pictures_).first(1)) > 0.4) examine(suspect);
      }
    }
  }

  std::vector<DecodedPicture> pictures_;
  bool has_classes_;
  double rightly_ = 0;  ///< The share of the detections that a right decoder gives.
  double best_ = 0;     ///< That which a suspect must exceed.
  std::optional<Cause> culprit_;
};

}  // namespace

std::optional<Cause> examine_detections(std::vector<DecodedPicture> pictures, bool has_classes) {
  const std::vector<Detection> given = all_given(pictures);
  std::optional<Cause> missed = missed_objects(pictures, has_classes);
  if (given.empty()) return missed;
  std::optional<Cause> plain = plain_fault(given, pictures[0].right.detector);
  if (plain && plain->fault == Fault::normalized_boxes) return plain;
  // Boxes that are read as scores also exceed 1, so a decoder that gives the same has the last
  // word.
  const std::optional<Cause> found = Inquiry(std::move(pictures), has_classes).run();
  if (plain && (!found || found->fault == Fault::unexplained)) return plain;
  return found ? found : missed;
}

void require_detector(const Description& model, const Path& file) {
  if (model.decoder<Detector>() != nullptr) return;
  throw Error("head-not-recognised"_code, cat("`", file, "` is not a recognised detector"),
              "name its head with --decoder, or leave out --detections and --decoder-settings");
}

DecodedPicture::DecodedPicture(const Description& model, std::vector<Tensor> planar_heads,
                               Placement placement, std::vector<Detection> given)
    : right{*model.decoder<Detector>(), std::move(planar_heads)},
      placement(placement),
      input{model.inputs[0].picture_size()[2], model.inputs[0].picture_size()[1]},
      given(std::move(given)) {
  for (Tensor& head : right.heads) head = head.item(0, model.batch());
  right.detector.batch = 1;
}

}  // namespace edgewise
