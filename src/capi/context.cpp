#include "capi/context.h"

#include <cstring>
#include <utility>

#include "capi/boundary.h"
#include "capi/tensors.h"

using namespace edgewise;
using namespace edgewise::capi;

namespace {

const Type& input_type(const Program& program, size_t index) {
  const Graph& graph = program.model().graph;
  return graph.type(graph.inputs[index]);
}

Frame frame_from(const ew_frame& frame) try {
  require_of_caller(frame.format >= EW_RGB && frame.format <= EW_I420, "the frame's format is ",
                    int{frame.format});
  require_of_caller(frame.data != nullptr, "the frame's `data` is null");
  const Camera camera{static_cast<PixelFormat>(frame.format - EW_RGB),
                      frame.full_range != 0 ? YuvRange::full : YuvRange::video,
                      frame.planar != 0 ? Layout::nchw : Layout::nhwc,
                      frame.width,
                      frame.height,
                      frame.row_stride};
  const std::string_view bytes(static_cast<const char*>(frame.data), frame.size);
  if (frame.chroma == nullptr) return {camera, bytes};
  return {camera,
          bytes,
          {static_cast<const char*>(frame.chroma), frame.chroma_size},
          frame.chroma_stride != 0 ? frame.chroma_stride : camera.pitch()};
} catch (const Invalid& cause) {
  throw Error("buffer-mismatch"_code, cause.what(), "check the frame's format, size and stride");
}

const ew_tensor& output_of(ew_context& context, size_t index) {
  require_index(index, context.outputs.size(), "output");
  require_of_caller(context.has_outputs, "there are no outputs until ew_run has succeeded");
  const ew_tensor& described = context.loaded->outputs[index];
  const ConstView view = context.session.output(index);
  ew_tensor& tensor = context.outputs[index];
  tensor = describe(context.loaded->description().outputs[index].name, view.type(), view.data());
  tensor.scale = described.scale;
  tensor.zero_point = described.zero_point;
  return tensor;
}

}  // namespace

void Feed::resize(const Type& other) {
  if (std::exchange(type, &other) == &other) return;
  own.reset();
  reader.reset();
  is_misaligned = false;
}

ew_context::ew_context(std::shared_ptr<const LoadedModel> model, int threads)
    : loaded(std::move(model)),
      threads(threads),
      session(*loaded->program, threads),
      feeds(loaded->inputs.size()),
      inputs(feeds.size()),
      outputs(loaded->outputs) {
  for (size_t index = 0; index < feeds.size(); ++index) {
    feeds[index].type = &input_type(*loaded->program, index);
    feeds[index].is_set.resize(loaded->description().inputs[index].items);
    feeds[index].placements.resize(feeds[index].is_set.size());
  }
}

void ew_context::run(bool all_outputs) {
  has_outputs = false;
  for (size_t index = 0; index < feeds.size(); ++index) {
    Feed& feed = feeds[index];
    const Type& type = *feed.type;
    for (size_t item = 0; item < feed.is_set.size(); ++item) {
      if (feed.is_set[item] || loaded->description().inputs[index].is_supplied()) continue;
      require_of_caller(false, feed.is_set.size() > 1 ? cat("item ", item, " of ") : "",
                        "the input `", loaded->inputs[index].name, "` is not set");
    }
    if (feed.is_misaligned) {
      std::memcpy(feed.own->mutable_view().data(), feed.borrowed, type.bytes());
    }
    const bool is_own = feed.own && (feed.borrowed == nullptr || feed.is_misaligned);
    inputs[index] = is_own && !feed.is_taken ? feed.own->view() : ConstView(type, feed.borrowed);
  }
  if (!feeds.empty()) session.measure(feeds[0].placements[0]);
  session.run(inputs, all_outputs);
  has_outputs = all_outputs || loaded->description().runs_to_outputs();
  // A state that was set is where to start.
  for (size_t index = 0; index < feeds.size(); ++index) {
    if (!loaded->description().inputs[index].state) continue;
    feeds[index].borrowed = nullptr;
    feeds[index].is_misaligned = false;
    feeds[index].own.reset();
  }
}

ew_status ew_context_create(const ew_model* model, int32_t threads, ew_context** context) {
  return guarded([&] {
    constexpr int32_t most_threads = 1024;
    required(context, "context") = nullptr;
    require_of_caller(threads >= 0 && threads <= most_threads, "`threads` is ", threads);
    *context = new ew_context(required(model, "model").loaded,
                              threads != 0 ? threads : available_threads());
  });
}

void ew_context_free(ew_context* context) { delete context; }

ew_status ew_set_input(ew_context* context, size_t index, ew_dtype dtype, const void* data,
                       size_t size) {
  return guarded([&] {
    require_index(index, required(context, "context").feeds.size(), "input");
    const Program& program = *context->loaded->program;
    const auto fitting = std::ranges::find(program.sizes(), size, [&](const Program* one) {
      return static_cast<size_t>(input_type(*one, index).bytes());
    });
    const Type& type = input_type(fitting != program.sizes().end() ? **fitting : program, index);
    check_buffer(describe(context->loaded->description().inputs[index].name, type, nullptr), dtype,
                 data, size, Size::exact);
    const bool is_misaligned = reinterpret_cast<uintptr_t>(data) % element_size(type.dtype) != 0;
    Feed& feed = context->feeds[index];
    feed.resize(type);
    if (is_misaligned && !feed.is_misaligned) feed.own.emplace(type);  // Not the reader's.
    feed.is_misaligned = is_misaligned;
    feed.is_taken = false;
    feed.borrowed = static_cast<const std::byte*>(data);
    std::fill(feed.is_set.begin(), feed.is_set.end(), true);
    std::fill(feed.placements.begin(), feed.placements.end(), std::nullopt);
    if (index == 0) context->pixels.reset();
    context->has_outputs = false;
  });
}

ew_status ew_set_frame(ew_context* context, size_t index, size_t item, const ew_frame* frame) {
  return guarded([&] {
    require_index(item, required(context, "context").loaded->image_input(index).items, "item");
    Frame pixels = frame_from(required(frame, "frame"));
    pixels.standard = context->standard;
    const Program& program = *context->loaded->program;
    const Program& sized = index == 0 ? program.sized_for(pixels.size()) : program;
    const Port& port = sized.model().description.inputs[index];
    const Type& type = input_type(sized, index);
    Feed& feed = context->feeds[index];
    feed.resize(type);
    if (std::exchange(feed.borrowed, nullptr) != nullptr) {
      std::fill(feed.is_set.begin(), feed.is_set.end(), false);
    }
    feed.is_misaligned = context->has_outputs = false;
    feed.is_set[item] = true;
    feed.placements[item] = place(pixels.size(), port);
    context->pixels.reset();
    if (context->session.needs_pixels(pixels.size(), context->options)) {
      context->pixels = to_image(pixels);
    }
    feed.is_taken = context->session.take_frame(index, pixels);
    if (feed.is_taken) return;
    if (!feed.reader) feed.reader.emplace(context->session.reader_for(sized, index));
    const Tensor& values = feed.reader->read(pixels, context->session.pool());
    if (port.items == 1) {
      // It shares the reader's memory.
      feed.own = values.type().is_quantized() ? values : values.reshaped(type.shape);
    } else {
      if (!feed.own) feed.own.emplace(type);
      const std::string_view bytes = values.bytes();
      bytes.copy(feed.own->mutable_view().as<char>() + item * bytes.size(), bytes.size());
    }
  });
}

ew_status ew_reset_state(ew_context* context) {
  return guarded([&] { required(context, "context").session.reset_state(); });
}

ew_status ew_run(ew_context* context) {
  return guarded([&] { required(context, "context").run(true); });
}

const ew_tensor* ew_output(ew_context* context, size_t index) {
  const ew_tensor* tensor = nullptr;
  guarded([&] { tensor = &output_of(required(context, "context"), index); });
  return tensor;
}

ew_status ew_copy_output(ew_context* context, size_t index, ew_dtype dtype, void* data,
                         size_t capacity) {
  return guarded([&] {
    const ew_tensor& tensor = output_of(required(context, "context"), index);
    check_buffer(tensor, dtype, data, capacity, Size::at_least);
    if (tensor.size > 0) std::memmove(data, tensor.data, tensor.size);
  });
}
