#include "targets/config_preprocessing.h"

#include <cmath>

namespace edgewise {
namespace {

/// By more than rounding a scale to two digits, or taking 256 for 255, would explain.
bool normalize_apart(const Preprocessing& a, const Preprocessing& b) {
  constexpr float tolerated_share = 0.02F;
  for (int channel = 0; channel < a.channels(); ++channel) {
    const float span = std::abs(a.normalize(UINT8_MAX, channel) - a.normalize(0, channel));
    for (const float pixel : {0.0F, 255.0F}) {
      const float gap = std::abs(a.normalize(pixel, channel) - b.normalize(pixel, channel));
      if (gap > tolerated_share * span) return true;
    }
  }
  return false;
}

}  // namespace

void ConfigPreprocessing::check_against(const Preprocessing& own, const Port& port,
                                        std::string_view subject, Reporter& reporter) const {
  Preprocessing contested = *port.preprocessing;
  if (flags_.color) contested.color = own.color;
  if (flags_.mean) contested.mean = own.mean;
  if (flags_.deviation) contested.deviation = own.deviation;
  if (contested.color == own.color && normalize_alike(own, contested)) return;
  std::string cause = cat(subject, " gives `", port.name, "` ", port.preprocessing->flags(),
                          " in place of the model's own ", own.flags());
  // A graph's own preprocessing only hints at the order of the colours.
  const bool contradicts =
      normalize_apart(own, contested) || (contested.color != own.color && !port.in_graph);
  if (contradicts && !has_zoo_) {
    throw Error("config-invalid"_code, std::move(cause),
                "correct the file; if it is right for these weights, say so with --color, --mean "
                "and --std");
  }
  reporter.warn("config-doubtful"_code, std::move(cause),
                "check that the file is for this model; the flags win over it");
}

void ConfigPreprocessing::check_units(const Preprocessing& preprocessing, std::string_view subject,
                                      Reporter& reporter) const {
  if (!looks_meant_for_unit_pixels(preprocessing)) return;
  std::string cause = cat(subject, " looks as if it were meant for pixels of 0..1");
  std::string help =
      "the chip's pixels are 0..255, so multiply the mean and the std by 255, or divide a scale by "
      "it; --mean and --std win over the file";
  if (std::abs(preprocessing.deviation[0]) < 1 && !flags_.deviation) {
    throw Error("config-invalid"_code, std::move(cause), std::move(help));
  }
  reporter.warn("config-doubtful"_code, std::move(cause), std::move(help));
}

}  // namespace edgewise
