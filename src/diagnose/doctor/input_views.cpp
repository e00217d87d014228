#include "diagnose/doctor/input_views.h"

#include "diagnose/doctor/frame_faults.h"
#include "kernels/pixel/frame_reader.h"

namespace edgewise {
namespace {

Layout other_than(Layout layout) { return layout == Layout::nchw ? Layout::nhwc : Layout::nchw; }

Cause wrong_layout(Layout right) {
  return {Fault::input_layout,
          cat("the board's input is in the layout ", other_than(right), ", not ", right), "",
          cat("transpose it to ", right)};
}

InputView view_of_floats(const Tensor& numbers, const Port& port, Layout layout) {
  const auto [channels, height, width] = port.image_size();
  const Preprocessing& preprocessing = port.preprocessing.value();
  const int64_t area = height * width;
  InputView view{Tensor(Type::float32({channels, height, width})), {}, false, true};
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t plane = preprocessing.color == Color::bgr ? 2 - c : c;
    const float zero = preprocessing.normalize(0, c);
    const float step = (preprocessing.normalize(UINT8_MAX, c) - zero) / UINT8_MAX;
    for (int64_t i = 0; i < area; ++i) {
      const int64_t at = layout == Layout::nchw ? c * area + i : i * channels + c;
      view.pixels.mutable_values<float>()[plane * area + i] =
          (numbers.values<float>()[at] - zero) / step;
    }
  }
  if (layout != port.layout) view.causes.push_back(wrong_layout(port.layout.value()));
  return view;
}

/// Those that the bytes may be from, the likeliest first.
std::vector<Camera> cameras_for(const Port& port) {
  const auto [channels, height, width] = port.image_size();
  if (port.camera) return {*port.camera, port.camera->sized(width, height)};
  const Camera plain{.format = format_of(port.preprocessing.value().color),
                     .layout = port.layout.value()};
  return {plain.sized(width, height)};
}

void add_byte_views(std::string_view bytes, const Camera& camera, const Port& port,
                    std::vector<InputView>& views) {
  const bool is_signed = port.dtype == "int8" && !port.camera;
  // A vendor's compiler chooses the layout of the pixels that stand in for floats.
  const bool layout_is_known = port.camera || port.dtype.ends_with("int8");
  for (const bool flipped : {false, true}) {
    const std::string own = flipped != is_signed ? with_offset_flipped(bytes) : std::string(bytes);
    for (const Layout layout : {camera.layout, other_than(camera.layout)}) {
      if (layout != camera.layout && !camera.may_be_planar()) continue;
      Camera read_as = camera;
      read_as.layout = layout;
      if (read_as.frame_bytes() > std::ssize(own)) continue;
      views.push_back({resized_pixels(Frame(read_as, own), port, port.preprocessing.value()),
                       {},
                       is_yuv(camera.format)});
      std::vector<Cause>& causes = views.back().causes;
      if (layout != camera.layout && layout_is_known) causes.push_back(wrong_layout(camera.layout));
      if (!flipped) continue;
      causes.push_back({Fault::offset_128,
                        is_signed ? "the board's bytes lack the offset of -128"
                                  : "128 has been subtracted from the board's bytes",
                        "",
                        is_signed ? "subtract 128 from each pixel"
                                  : "pass pixels as they are, unless the vendor's runtime asks for "
                                    "int8"});
    }
  }
}

}  // namespace

Tensor resized_pixels(const Frame& frame, const Port& port, const Preprocessing& preprocessing) {
  const auto [channels, height, width] = port.image_size();
  Port plain{"", {1, channels, height, width}, "float32", Layout::nchw, preprocessing};
  plain.preprocessing->color = channels == 1 ? Color::gray : Color::rgb;
  plain.preprocessing->mean = {0};
  plain.preprocessing->deviation = {1};
  return preprocess(frame, plain).reshaped({channels, height, width});
}

std::vector<InputView> views_of_input(const Dump& dump, std::optional<DumpType> type,
                                      const Port& port) {
  const int64_t elements = port.item_shape().product();
  const std::string_view bytes = dump.array ? dump.array->bytes() : dump.bytes;
  const bool may_be_bytes = !dump.array || dump.array->elements() == std::ssize(bytes);
  std::vector<InputView> views;
  for (const Camera& camera : cameras_for(port)) {
    if (!may_be_bytes || camera.frame_bytes() != std::ssize(bytes)) continue;
    add_byte_views(bytes, camera, port, views);
    return views;
  }
  const DumpType likely = std::ssize(bytes) == 2 * elements ? DumpType::float16 : DumpType::float32;
  const std::optional<Tensor> numbers = dump.numbers(type.value_or(likely));
  if (!numbers || numbers->elements() != elements) {
    throw Error("tensor-mismatch"_code,
                cat("`", dump.label(), "` has ", counted(bytes.size(), "byte"), ", and the input `",
                    port.name, "` is ", port.shape),
                "give one input as floats or bytes; for a frame, give --input-type and its size");
  }
  views.push_back(view_of_floats(*numbers, port, port.layout.value()));
  views.push_back(view_of_floats(*numbers, port, other_than(port.layout.value())));
  return views;
}

}  // namespace edgewise
