#include "data/transform/chain.h"

#include "base/nearest.h"
#include "base/reflect.h"
#include "data/transform/primitives.h"
#include "formats/text_file.h"
#include "formats/yaml.h"

namespace edgewise::transform {
namespace {

constexpr auto see_manual = "docs/preprocessing.md lists the transformers and their parameters";

const Transformer& transformer_named(const std::string& name) {
  const std::string wanted = lowercase(name);
  std::vector<std::string> known;
  for (const auto& table : {geometry_transformers(), value_transformers()}) {
    for (const Transformer& one : table) {
      const std::string own = lowercase(known.emplace_back(one.name));
      if (wanted == own || wanted == own + "transformer") return one;
    }
  }
  reject("`", name, "` is not a transformer; the nearest are ",
         join(nearest_names(name.substr(0, wanted.rfind("transformer")), known, 3)));
}

/// Plain pixels stay as they are. Other values are spread over 0..255.
std::optional<Image> shown(Tensor values, bool swapped) {
  const Shape shape = with_rank(values.shape(), max_rank).part(max_rank - 3, max_rank);
  const std::optional<Layout> layout = image_layout(with_rank(shape, 4));
  if (!layout || shape.product() != values.elements()) return std::nullopt;
  values = values.reshaped(shape).converted(DType::float32);
  if (layout == Layout::nchw) values = transposed(values, {1, 2, 0});
  const std::span<const float> all = values.values<float>();
  const auto [low, high] = std::minmax_element(all.begin(), all.end());
  const bool is_plain = *low >= 0 && *high > 8 && *high < 256;
  const double gain = is_plain ? 1 : 255 / std::max<double>(*high - *low, 1e-20);
  const int64_t channels = values.shape()[2];
  Mix rows(3, std::vector<double>(channels + 1));
  for (int c = 0; c < 3; ++c) {
    rows[c][(swapped ? 2 - c : c) % channels] = gain;
    rows[c].back() = 0.5 - (is_plain ? 0 : *low * gain);
  }
  const Tensor pixels = mixed(values, 2, rows).converted(DType::uint8);
  const std::span<const uint8_t> rgb = pixels.values<uint8_t>();
  return Image{values.shape()[1], values.shape()[0], {rgb.begin(), rgb.end()}};
}

}  // namespace

void Chain::add(Call call) {
  const Transformer& transformer = transformer_named(call.name());
  try {
    links_.push_back({&transformer, transformer.make(call)});
    call.finish();
  } catch (const Invalid& cause) {
    reject("in ", transformer.name, ", ", cause.what());
  }
}

void Chain::add(std::string_view text) try {
  const std::vector<Call> calls = Call::parse(text);
  require(!calls.empty(), "it names no transformer");
  for (const Call& call : calls) add(call);
} catch (const Invalid& cause) {
  throw Error("transform-invalid"_code, cat("--transform `", text, "`: ", cause.what()),
              see_manual);
}

void Chain::add_file(const Path& path) try {
  const Document file = from_yaml(read_text(path));
  const bool has_keys = file.is<Document::Map>();
  for (size_t i = 0; has_keys && i < file.as<Document::Map>().size(); ++i) {
    const std::string& key = file.as<Document::Map>()[i].first;
    require(key == "transformers" || key == "read_mode", "the key `", key,
            "` is neither `transformers` nor `read_mode`");
    if (key == "read_mode" && !reading) reading = read_field<Reading>(file, key);
  }
  const std::vector<Call> calls = Call::from_list(has_keys ? file.at("transformers") : file);
  require(!calls.empty(), "it names no transformer");
  for (const Call& call : calls) add(call);
} catch (const Invalid& cause) {
  throw Error("transform-invalid"_code, cat("`", path, "`: ", cause.what()), see_manual);
}

Tensor Chain::read(const Image& image) const {
  Tensor pixels({DType::uint8, {image.height, image.width, 3}, {}});
  const std::span<uint8_t> bytes = pixels.mutable_values<uint8_t>();
  std::copy(image.rgb.begin(), image.rgb.end(), bytes.begin());
  if (reading == Reading::skimage) return affine(pixels, 1.0 / UINT8_MAX, 0);
  for (size_t at = 0; reading != Reading::pillow && at < bytes.size(); at += 3) {
    std::swap(bytes[at], bytes[at + 2]);
  }
  return pixels;
}

Work Chain::apply(Tensor values, const Path& source) const {
  Work work{std::move(values)};
  for (size_t index = 0; index < links_.size(); ++index) {
    try {
      Work next = links_[index].step(work.values);
      work = {std::move(next.values), next.info ? next.info : work.info};
    } catch (const Invalid& cause) {
      throw Error("transform-invalid"_code,
                  cat("step ", index + 1, ", ", links_[index].transformer->name, ", cannot take `",
                      source, "`: ", cause.what()),
                  "geometry takes HWC, and colour takes CHW unless data_format=\"HWC\" is given");
    }
  }
  return work;
}

std::optional<Image> Chain::preview(Tensor values) const {
  bool swapped = reading.value_or(Reading::opencv) == Reading::opencv;
  for (const auto& [transformer, step] : links_) {
    if (transformer->effect == Effect::recodes) break;
    if (transformer->effect == Effect::swaps_channels) swapped = !swapped;
    values = step(values).values;
  }
  return shown(std::move(values), swapped);
}

}  // namespace edgewise::transform
