#include "data/raw.h"

#include <algorithm>
#include <cstring>

#include "data/arrays.h"
#include "data/folder.h"
#include "ir/emulator.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

int64_t size_of(RawType type) {
  if (type == RawType::int16) return 2;
  return type == RawType::uint8 || type == RawType::int8 ? 1 : 4;
}

bool is_image_or_array(const Path& path) { return is_array_file(path) || is_image_file(path); }

std::vector<Path> files_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (std::error_code broken_link;
        entry.is_regular_file(broken_link) && !entry.path().filename().string().starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

int64_t bytes_in(const Path& path) {
  std::error_code ignored;
  return static_cast<int64_t>(fs::file_size(path, ignored));
}

[[noreturn]] void fail_for_size(const Path& path, RawType type, const Port& port) {
  const int64_t elements = port.shape.product();
  const RawType other = type == RawType::float32 ? RawType::uint8 : RawType::float32;
  throw Error(
      "input-mismatch"_code,
      cat("`", path, "` has ", counted(bytes_in(path), "byte"), ", and the input `", port.name,
          "` takes ", port.shape, ", which is ", elements * size_of(type), " bytes of ", type),
      bytes_in(path) == elements * size_of(other)
          ? cat("it has the size of ", other, ": save it as ", type,
                ", or set its type in a --config")
          : "write each sample in the input's shape, with numpy's tofile");
}

Tensor as_stored(const Path& path, RawType type, const std::string& name) {
  if (is_array_file(path)) return read_array(path, name);
  const std::string bytes = read_file(path);
  const Shape shape{std::ssize(bytes) / size_of(type)};
  if (type != RawType::int16) return {{*enum_named<DType>(name_of(type)), shape, {}}, bytes};
  std::vector<int16_t> narrow(shape[0]);
  std::memcpy(narrow.data(), bytes.data(), narrow.size() * sizeof(int16_t));
  return Tensor::integers(shape, std::vector<int64_t>(narrow.begin(), narrow.end()));
}

Tensor normalized(const Tensor& stored, const RawPixels& pixels, const Shape& shape) {
  const int64_t channels = pixels.preprocessing.channels();
  const int64_t step =
      pixels.layout == Layout::nchw ? shape.part(shape.rank() - 2, shape.rank()).product() : 1;
  const Tensor source = stored.converted(DType::float32);
  const std::span<const float> from = source.values<float>();
  Tensor result(source.type());
  const std::span<float> to = result.mutable_values<float>();
  for (int64_t i = 0; i < std::ssize(to); ++i) {
    const int64_t channel = i / step % channels;
    const int64_t shift = pixels.reversed ? (channels - 1 - 2 * channel) * step : 0;
    to[i] = pixels.preprocessing.normalize(from[i + shift], channel);
  }
  return result;
}

}  // namespace

bool holds_raw_files(const Path& path) {
  const std::vector<Path> files = files_in(path);
  return !files.empty() && std::ranges::none_of(files, is_image_or_array);
}

std::vector<RawFile> raw_files(const RawFolder& folder, const Port& port, Reporter& reporter) {
  const auto& [type, pixels] = folder.format;
  std::vector<RawFile> files;
  std::vector<Path> others;
  for (const Path& path : files_in(folder.path)) {
    if (is_array_file(path) && pixels) {
      files.push_back(
          {path, port.items == 1 || ArrayFile(path).elements() == port.shape.product()});
    } else if (bytes_in(path) == port.shape.product() * size_of(type)) {
      files.push_back({path, true});
    } else if (bytes_in(path) == port.item_shape().product() * size_of(type)) {
      files.push_back({path, false});
    } else {
      others.push_back(path);
    }
  }
  if (others.empty()) return files;
  if (files.empty()) {
    if (std::ranges::none_of(others, is_image_or_array)) {
      fail_for_size(others[0], type, port);
    }
    return files;
  }
  reporter.warn("files-skipped"_code,
                cat("skipping ", counted(others.size(), "file"), " without the size of the input `",
                    port.name, "`, such as `", others[0], "`"),
                "keep only samples in the folder");
  return files;
}

RawType raw_type_for(DType dtype, const Port& port) {
  if (const auto type = enum_named<RawType>(name_of(dtype))) return *type;
  throw Error("input-mismatch"_code,
              cat("the input `", port.name, "` takes ", dtype, ", which a raw file cannot give"),
              "save the samples with numpy.save");
}

bool is_whole_input(const Path& path, RawType type, const Port& port) {
  if (bytes_in(path) == port.shape.product() * size_of(type)) return true;
  if (bytes_in(path) == port.item_shape().product() * size_of(type)) return false;
  fail_for_size(path, type, port);
}

Port as_pixels(Port port, const RawPixels& pixels) {
  if (port.layout.value_or(pixels.layout) == pixels.layout) return port;
  const int first = port.shape.rank() - 3;
  const Shape own = port.shape.part(first, first + 3);
  const Shape turned =
      pixels.layout == Layout::nhwc ? permute(own, {1, 2, 0}) : permute(own, {2, 0, 1});
  for (int axis = 0; axis < 3; ++axis) port.shape[first + axis] = turned[axis];
  port.layout = pixels.layout;
  return port;
}

Tensor from_pixels(const Tensor& stored, const RawPixels& pixels, const Port& port) {
  Shape shape = as_pixels(port, pixels).item_shape();
  Tensor values = normalized(stored, pixels, shape);
  if (port.layout.value_or(pixels.layout) == pixels.layout) return values;
  shape[0] = values.elements() / shape.product();
  const Permutation order = pixels.layout == Layout::nhwc ? nhwc_to_nchw() : nchw_to_nhwc();
  return transposed(values.reshaped(shape), order).reshaped({values.elements()});
}

Tensor read_raw(const Path& path, RawType type, const Port& port) {
  const Tensor stored = as_stored(path, type, port.name);
  const Shape item = port.item_shape();
  const auto is_like = [&](const Shape& shape) {
    return with_rank(stored.shape(), max_rank) == with_rank(shape, max_rank) ||
           stored.shape() == Shape{shape.product()};
  };
  if (!is_like(port.shape) && !is_like(item)) {
    throw Error("input-mismatch"_code,
                cat("`", path, "` has the shape ", stored.shape(), ", and the input `", port.name,
                    "` takes ", port.shape),
                "save one sample in each file, in the input's own axis order");
  }
  return stored.reshaped({stored.elements()});
}

}  // namespace edgewise
