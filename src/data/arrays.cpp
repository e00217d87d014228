#include "data/arrays.h"

#include <ranges>

#include "formats/archive/zip.h"

namespace edgewise {
namespace {

[[noreturn]] void fail_as_damaged(const Path& path, const Invalid& cause) {
  throw Error("file-damaged"_code, cat("cannot read the array `", path, "`: ", cause.what()),
              "save it again with numpy.save");
}

Shape without_first(const Shape& shape) {
  return shape.part(std::min(1, shape.rank()), shape.rank());
}

/// Whether `shape` is one or more of `unit`, stacked on a new first axis or on its own.
bool stacks(const Shape& shape, const Shape& unit) {
  const bool on_new_axis = shape.rank() == unit.rank() + 1 && without_first(shape) == unit;
  const bool on_own_axis =
      shape.rank() == unit.rank() && without_first(shape) == without_first(unit);
  return (on_new_axis || on_own_axis) && shape.product() > 0 &&
         shape.product() % unit.product() == 0;
}

Shape last_axes(const Shape& shape, int count) {
  return shape.part(std::max(shape.rank() - count, 0), shape.rank());
}

std::string likely_cause(const Shape& shape, const Port& port) {
  const Shape& wanted = port.shape;
  const Shape own = last_axes(shape, 3);
  const Shape image = last_axes(wanted, 3);
  if (own.rank() == 3 && image.rank() == 3 && own != image) {
    if (permute(own, {2, 0, 1}) == image) {
      return "its channels are last, and the model wants them before the height; move that axis "
             "with numpy.moveaxis(x, -1, -3)";
    }
    if (permute(own, {1, 2, 0}) == image) {
      return "its channels come before the height, and the model wants them last; move that axis "
             "with numpy.moveaxis(x, -3, -1)";
    }
  }
  if (shape == without_first(wanted) || (port.items > 1 && own == image)) {
    return port.items > 1
               ? cat("a leading axis is missing, or it does not hold the ", port.items, " views")
               : "the batch axis is missing; add it with x[None]";
  }
  if (shape.rank() < wanted.rank() && shape.product() % wanted.product() == 0) {
    return "it looks as if axes were merged; reshape it to the input's own";
  }
  if (std::is_permutation(shape.begin(), shape.end(), wanted.begin(), wanted.end())) {
    return "its axes are in another order; transpose it to the input's";
  }
  if (port.layout && shape.rank() >= 4) {
    const int channels = *port.layout == Layout::nchw ? 0 : 2;
    return own[channels] == image[channels]
               ? "its height and width differ; resize the images, or parse a model with dynamic "
                 "axes with --tensor-shapes"
               : "its number of channels differs, or they are on another axis";
  }
  return "save samples in the input's own axis order, stacked on the first axis";
}

std::map<std::string, FileBytes> members_of(const Path& path) try {
  const FileBytes file(path);
  if (file.part(0, 2).read() != "PK") return {{path.stem(), file}};
  std::map<std::string, FileBytes> members;
  for (const auto& [name, member] : open_zip(file, deflate_growth)) {
    members.emplace(name.substr(0, name.rfind(".npy")), member);
  }
  return members;
} catch (const Invalid& cause) {
  fail_as_damaged(path, cause);
}

FileBytes member_for(const Path& path, const std::string& name, Naming naming) {
  const std::map<std::string, FileBytes> members = members_of(path);
  const auto found =
      members.size() == 1 && naming == Naming::optional ? members.begin() : members.find(name);
  if (found != members.end()) return found->second;
  throw Error(
      "input-mismatch"_code,
      cat("`", path, "` has no array `", name, "`, only: ", join(std::views::keys(members))),
      "name each array after its input, as in numpy.savez(file, **{name: samples})");
}

/// A stack may be larger than any tensor, so its size is held against the file's.
void check_size(const NpyHeader& header, int64_t bytes) {
  auto needed = static_cast<double>(header.item_size);
  for (const int64_t size : header.shape) {
    require(size >= 0 && size <= INT32_MAX, "its shape is ", header.shape);
    needed *= static_cast<double>(size);
  }
  if (needed == 0) check_shape(header.shape);
  require(needed == static_cast<double>(bytes), "it has ", bytes, " bytes of data where the shape ",
          header.shape, " needs ", fixed_text(needed, 0));
}

}  // namespace

Shape squeezed(const Shape& shape) {
  Shape result;
  for (const int64_t size : shape) {
    if (size != 1) result.push_back(size);
  }
  return result;
}

ArrayFile::ArrayFile(const Path& path, const std::string& name, Naming naming)
    : ArrayFile(path, member_for(path, name, naming)) {}

ArrayFile::ArrayFile(Path path, const FileBytes& file) : path_(std::move(path)), bytes_(file) {
  constexpr int64_t longest_header = 1 << 14;
  try {
    header_ = read_npy_header(file.part(0, longest_header).read());
    bytes_ = file.part(header_.size);
    check_size(header_, bytes_.size());
    if (!header_.fortran_order) return;
    // Its samples are interleaved, so it is put in order once.
    *this = {path_, FileBytes::in_memory(to_npy(read().view()))};
  } catch (const Invalid& cause) {
    fail_as_damaged(path_, cause);
  }
}

std::map<std::string, ArrayFile> ArrayFile::all_in(const Path& path) {
  std::map<std::string, ArrayFile> arrays;
  for (const auto& [name, member] : members_of(path)) arrays.emplace(name, ArrayFile(path, member));
  return arrays;
}

Tensor ArrayFile::read(int64_t index, const Shape& part) const try {
  NpyHeader header = header_;
  check_shape(header.shape = part);
  const int64_t size = part.product() * header.item_size;
  return read_npy_elements(header, bytes_.part(index * size, size).read());
} catch (const Invalid& cause) {
  fail_as_damaged(path_, cause);
}

Tensor read_array(const Path& path, const std::string& name) {
  return ArrayFile(path, name).read();
}

std::map<std::string, Tensor> read_arrays(const Path& path) {
  std::map<std::string, Tensor> arrays;
  for (const auto& [name, array] : ArrayFile::all_in(path)) arrays.emplace(name, array.read());
  return arrays;
}

bool fits_port(const ArrayFile& array, const Port& port) {
  return stacks(array.shape(), port.shape) || stacks(array.shape(), port.item_shape());
}

Shape stacked_shape(const ArrayFile& array, const Port& port, std::optional<DType> dtype) {
  if (dtype && array.dtype() != dtype && array.stored_type() != port.dtype) {
    throw Error(
        "input-mismatch"_code,
        cat("`", array.path(), "` holds ", array.dtype(), ", and the input `", port.name,
            "` takes ", port.dtype),
        "arrays are fed as they are: preprocess and save them in that type, or give images");
  }
  for (const Shape& unit : {port.shape, port.item_shape()}) {
    if (array.shape() == unit || stacks(array.shape(), unit)) return unit;
  }
  throw Error("input-mismatch"_code,
              cat("`", array.path(), "` has the shape ", array.shape(), ", and the input `",
                  port.name, "` takes ", port.shape),
              likely_cause(array.shape(), port));
}

}  // namespace edgewise
