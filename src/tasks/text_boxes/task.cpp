#include "tasks/text_boxes/task.h"

#include "base/reflect.h"
#include "data/text_labels.h"
#include "formats/json.h"
#include "tasks/list.h"
#include "tasks/map_outputs.h"
#include "tasks/tally.h"

namespace edgewise {
namespace {

std::vector<Point> points_of(const Polygon& outline) {
  std::vector<Point> points;
  for (size_t i = 0; i + 1 < outline.size(); i += 2) {
    points.push_back({static_cast<float>(outline[i]), static_cast<float>(outline[i + 1])});
  }
  return points;
}

/// ICDAR 2015's rules. A region that cannot be read is a `crowd`.
class TextBoxBoard final : public Tally {
  /// The matches, and the boxes of both sides.
  Counts count(const Findings& findings, const Truth& truth) const override {
    std::vector<Quad> boxes =
        mapped(findings.detections, [](const Detection& one) { return one.polygon.value(); });
    for (const LabelledObject& object : truth.objects) {
      if (!object.crowd) continue;
      const std::vector<Point> region = points_of(object.outlines[0]);
      std::erase_if(boxes,
                    [&](const Quad& box) { return shared_area(region, box) > area_of(box) / 2; });
    }
    Counts counts{0, static_cast<double>(boxes.size()), 0};
    for (const LabelledObject& object : truth.objects) {
      if (object.crowd) continue;
      ++counts[2];
      const std::vector<Point> line = points_of(object.outlines[0]);
      const auto match = std::ranges::find_if(boxes, [&](const Quad& box) {
        return 3 * shared_area(line, box) > area_of(line) + area_of(box);
      });
      if (match == boxes.end()) continue;
      ++counts[0];
      boxes.erase(match);
    }
    return counts;
  }

  Metrics rate(const Counts& sums) const override {
    return {{"f_score", percent(2 * sums[0], sums[1] + sums[2])},
            {"precision", percent(sums[0], sums[1])},
            {"recall", percent(sums[0], sums[2])}};
  }
};

Truth text_regions_in(std::string_view json) {
  const Document regions = from_json(json);
  require(regions.is<Document::List>(), "the label is not a list");
  Truth truth;
  for (const Document& region : regions.as<Document::List>()) {
    Polygon outline;
    for (const auto& point : read_field<std::vector<std::array<double, 2>>>(region, "points")) {
      append(outline, point);
    }
    require(outline.size() >= 6, "a region has fewer than three points");
    const std::string text = region.find("transcription") != nullptr
                                 ? read_field<std::string>(region, "transcription")
                                 : "";
    truth.objects.push_back({0, box_around(outline), text == "###" || text == "*", {}, {outline}});
  }
  return truth;
}

}  // namespace

std::optional<Recognition> FindingText::recognise(Model& model, const ParseFlags& flags,
                                                  Reporter& reporter) const {
  const bool may_be = is_asked(flags) && model.description.decoders.empty();
  const auto output = may_be ? probability_output(model, reporter) : std::nullopt;
  if (!output) return std::nullopt;
  return reading(TextBoxDecoder{output->map}, {output->head},
                 "the decoder finds the lines in this map");
}

void FindingText::adopt(const Metadata&, Description& model, Reporter&) const {
  model.class_names = {"text"};
}

Judge FindingText::judge(const Model& model) const {
  return judge_by(model, "text", model.description.decoder<TextBoxDecoder>()->map);
}

double FindingText::agreement(const Findings& a, const Findings& b) const {
  return task_for(Detector()).agreement(a, b);
}

std::pair<size_t, size_t> FindingText::found_again(const Findings& a, const Findings& b) const {
  return task_for(Detector()).found_again(a, b);
}

Truths FindingText::read_labels(const ImageSet& images, const LabelPaths& paths, const Description&,
                                Reporter& reporter) const {
  return read_listed_labels(
      images, given_labels(paths, "a list as PaddleOCR keeps it"),
      R"(give lines of a path, a tab, and [{"transcription": "…", "points": [[x, y], …]}, …])",
      [](std::string_view json) { return text_regions_in(json); }, reporter);
}

std::unique_ptr<Scoreboard> FindingText::scoreboard(const Description&, std::span<const Truth>,
                                                    Reporter&) const {
  return std::make_unique<TextBoxBoard>();
}

Truth FindingText::as_truth(const Findings& findings) const {
  return {.objects = mapped(findings.detections, [](const Detection& found) {
            return LabelledObject{.outlines = {as_polygon(found.polygon.value())}};
          })};
}

std::string FindingText::in_words(const Drift& drift) const {
  return cat("has an F-score of ", fixed_text(drift.agreement, 1), " against float's lines");
}

DecodeOptions FindingText::decoding(DecodeOptions flags, const Description&) const {
  refuse_flag(flags.iou_threshold.has_value(), "--iou-threshold",
              "lines of text are not suppressed");
  return flags;
}

Document FindingText::describe(const Description& model) const {
  return to_document(*model.decoder<TextBoxDecoder>());
}

std::string FindingText::summary(const Description&) const { return "text detector"; }

Table FindingText::table(const std::string& sample, const Findings& findings,
                         const Description&) const {
  Table table{cat(sample, ": ", counted(findings.detections.size(), "line")),
              {{"score", "left", "top", "right", "bottom"}}};
  for (const Detection& found : findings.detections) {
    std::vector<std::string>& row = table.rows.emplace_back(1, fixed_text(found.score, 2));
    for (const float edge : found.box) row.push_back(fixed_text(edge, 0));
    if (found.then) row.push_back(found.then->caption);
    table.rows[0].resize(row.size(), "then");
  }
  return table;
}

}  // namespace edgewise
