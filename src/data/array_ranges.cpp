#include "data/array_ranges.h"

namespace edgewise {
namespace {

struct Stored {
  std::string name;
  Range range;
};

/// Of some of the items of that form, evenly spaced. Blank ones show nothing.
std::vector<Stored> stored_ranges(const Feed& feed, Feed::Form form, size_t most) {
  std::vector<const Feed::Item*> items;
  for (const std::vector<Feed::Item>& sample : feed.samples) {
    if (sample[0].source->form == form) items.push_back(sample.data());
  }
  std::vector<Stored> all;
  for (size_t i = 0, count = std::min(items.size(), most); i < count; ++i) {
    const Feed::Item& item = *items[i * items.size() / count];
    try {
      const Range range = range_of(feed.stored(item));
      if (range.low < range.high && std::isfinite(range.high - range.low)) {
        all.push_back({item.name(), range});
      }
    } catch (const Error&) {
      continue;  // Reading it for use will say why.
    }
  }
  return all;
}

/// Resizing may overshoot a little.
bool are_pixels(Range values, float top) {
  const float margin = top / 32;
  return values.low > -margin && values.high > margin && values.high < top + margin;
}

/// Whether normalized images could have such values.
bool fits_preprocessing(Range values, const Preprocessing& preprocessing) {
  const auto [low, high] = values;
  const auto [least, most] = preprocessing.range();
  const float span = most - least;
  const bool is_outside = low < least - span / 2 || high > most + span / 2;
  const bool is_squeezed = high - low <= span / 50 || high < least + span / 10;
  const bool lacks_mean = least < -span / 4 && low >= 0 && (high <= 1 || high > most + span / 10);
  return !is_outside && !is_squeezed && !lacks_mean;
}

Preprocessing for_unit_pixels(Preprocessing preprocessing) {
  for (float& mean : preprocessing.mean) mean /= UINT8_MAX;
  for (float& deviation : preprocessing.deviation) deviation /= UINT8_MAX;
  return preprocessing;
}

class RangeFitter {
 public:
  RangeFitter(Feed& feed, Feed::Form form, Use use)
      : feed_(feed),
        form_(form),
        use_(use),
        preprocessing_(form == Feed::Form::pixels ? feed.format.pixels->preprocessing
                                                  : *feed.port.preprocessing),
        all_(stored_ranges(feed, form, use == Use::running ? 4 : 32)) {
    for (const Stored& one : all_) {
      range_ = {std::min(range_.low, one.range.low), std::max(range_.high, one.range.high)};
    }
  }

  void fit(Reporter& reporter) {
    if (all_.empty() || is_as_expected()) return;
    const std::string found =
        cat("`", all_[0].name, "`", all_.size() > 1 ? " and others hold" : " holds",
            " values from ", range_.low, " to ", range_.high, ", but ", expectation());
    if (const auto reading = other_reading()) {
      feed_.normalize(form_, reading->second);
      return reporter.warn("input-range"_code, cat(found, "; treating them as ", reading->first),
                           "--trust-samples takes them as they are");
    }
    const char* help = form_ == Feed::Form::pixels
                           ? "save the pixels without mean and scale"
                           : "arrays are not preprocessed: normalize them once, as images are";
    if (use_ == Use::running) return reporter.warn("input-range"_code, found, help);
    throw Error("input-range"_code, found, cat(help, "; if intended, give --trust-samples"));
  }

 private:
  bool is_as_expected() const {
    if (form_ == Feed::Form::values) return fits_preprocessing(range_, preprocessing_);
    // Without a mean or a scale, the model may well take other numbers.
    return preprocessing_.range() == Range{0, UINT8_MAX} || (range_.low > -8 && range_.high > 8);
  }

  std::string expectation() const {
    const std::string& name = feed_.port.name;
    if (form_ == Feed::Form::pixels) {
      return cat("the config takes pixels of 0..255 for `", name, "`");
    }
    return cat("images become ", preprocessing_.range().low, " to ", preprocessing_.range().high,
               " for `", name, "`");
  }

  /// A run may be meant to try noise, which looks like pixels of 0..1.
  std::optional<std::pair<const char*, Preprocessing>> other_reading() const {
    const bool are_alike =
        std::ranges::all_of(all_, [](const Stored& one) { return one.range.high > 3; });
    if (form_ == Feed::Form::values && are_pixels(range_, UINT8_MAX) && are_alike) {
      return {{"pixels of 0..255, which are normalized", preprocessing_}};
    }
    if (use_ == Use::calibration && are_pixels(range_, 1) && range_.high > 0.5F) {
      return {{"pixels of 0..1, which are normalized", for_unit_pixels(preprocessing_)}};
    }
    if (form_ == Feed::Form::pixels && fits_preprocessing(range_, preprocessing_)) {
      return {{"normalized already", Preprocessing{.color = preprocessing_.color}}};
    }
    return std::nullopt;
  }

  Feed& feed_;
  Feed::Form form_;
  Use use_;
  Preprocessing preprocessing_;
  std::vector<Stored> all_;
  Range range_{HUGE_VALF, -HUGE_VALF};
};

}  // namespace

Range range_of(const Tensor& values) {
  const Tensor reals = values.converted(DType::float32);
  Range range{HUGE_VALF, -HUGE_VALF};
  for (const float x : reals.values<float>()) {
    range = {std::min(range.low, x), std::max(range.high, x)};
  }
  return range;
}

void fit_array_ranges(SampleSet& samples, Use use, Reporter& reporter) {
  for (Feed& feed : samples.feeds()) {
    if (feed.format.pixels) RangeFitter(feed, Feed::Form::pixels, use).fit(reporter);
    if (feed.port.preprocessing && feed.type.dtype == DType::float32) {
      RangeFitter(feed, Feed::Form::values, use).fit(reporter);
    }
  }
}

}  // namespace edgewise
