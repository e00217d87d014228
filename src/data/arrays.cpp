#include "data/arrays.h"

#include "formats/archive/zip.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

constexpr int64_t deflate_most = 1032;

[[noreturn]] void fail_as_damaged(const Path& path, const Invalid& cause) {
  throw Error(code::file_damaged, cat("cannot read the array `", path, "`: ", cause.what()),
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
  const Shape picture = last_axes(wanted, 3);
  if (own.rank() == 3 && picture.rank() == 3 && own != picture) {
    if (permute(own, {2, 0, 1}) == picture) {
      return "its channels are last, and the model wants them before the height; move that axis "
             "with numpy.moveaxis(x, -1, -3)";
    }
    if (permute(own, {1, 2, 0}) == picture) {
      return "its channels come before the height, and the model wants them last; move that axis "
             "with numpy.moveaxis(x, -3, -1)";
    }
  }
  if (shape == without_first(wanted) || (port.items > 1 && own == picture)) {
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
    return own[channels] == picture[channels]
               ? "its height and width differ; resize the pictures, or parse a model with free "
                 "axes with --tensor-shapes"
               : "its number of channels differs, or they are on another axis";
  }
  return "save samples in the input's own axis order, stacked on the first axis";
}

std::string member_for(const std::string& name, Naming naming, std::string_view npz,
                       const Path& path) {
  std::map<std::string, std::string> members = read_zip(npz, deflate_most);
  const auto found = members.size() == 1 && naming == Naming::optional
                         ? members.begin()
                         : members.find(name + ".npy");
  if (found != members.end()) return std::move(found->second);
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const auto& [member, bytes] : members) names.push_back(Path(member).replace_extension());
  throw Error(code::input_mismatch,
              cat("`", path, "` has no array `", name, "`, only: ", join(names)),
              "name each array after its input, as in numpy.savez(file, **{name: samples})");
}

}  // namespace

Shape squeezed(const Shape& shape) {
  Shape result;
  for (const int64_t size : shape) {
    if (size != 1) result.push_back(size);
  }
  return result;
}

Tensor read_array(const Path& path, const std::string& name, Naming naming) {
  try {
    const std::string bytes = read_file(path);
    return bytes.starts_with("PK") ? from_npy(member_for(name, naming, bytes, path))
                                   : from_npy(bytes);
  } catch (const Invalid& cause) {
    fail_as_damaged(path, cause);
  }
}

std::map<std::string, Tensor> read_arrays(const Path& path) try {
  const std::string bytes = read_file(path);
  if (!bytes.starts_with("PK")) return {{path.stem(), from_npy(bytes)}};
  std::map<std::string, Tensor> arrays;
  for (const auto& [name, member] : read_zip(bytes, deflate_most)) {
    arrays.emplace(name.substr(0, name.rfind(".npy")), from_npy(member));
  }
  return arrays;
} catch (const Invalid& cause) {
  fail_as_damaged(path, cause);
}

bool fits_port(const Path& path, const Port& port) {
  const Shape shape = read_array(path, port.name).shape();
  return stacks(shape, port.shape) || stacks(shape, port.item_shape());
}

Stack read_stack(const Path& path, const Port& port, std::optional<DType> dtype) {
  const Tensor array = read_array(path, port.name);
  if (dtype && array.type().dtype != dtype) {
    throw Error(
        code::input_mismatch,
        cat("`", path, "` holds ", array.type().dtype, ", and the input `", port.name, "` takes ",
            port.dtype),
        "an array is the input as it is: preprocess it and save it in that type, or give pictures");
  }
  if (array.elements() == 0 && array.shape() == port.shape) return {array.reshaped({1, 0}), false};
  for (const Shape& unit : {port.shape, port.item_shape()}) {
    if (stacks(array.shape(), unit)) {
      return {array.reshaped({array.elements() / unit.product(), unit.product()}),
              unit.product() != port.shape.product()};
    }
  }
  throw Error(code::input_mismatch,
              cat("`", path, "` has the shape ", array.shape(), ", and the input `", port.name,
                  "` takes ", port.shape),
              likely_cause(array.shape(), port));
}

bool warn_of_range(const Tensor& array, const Path& path, const Port& port, Reporter& reporter) {
  if (!port.recipe || array.type().dtype != DType::float32) return false;
  const auto [low, high] =
      std::minmax_element(array.values<float>().begin(), array.values<float>().end());
  const auto [least, most] = port.recipe->range();
  const float ratio = (*high - *low) / (most - least);
  const float margin = (most - least) / 2;
  const bool is_outside = *low < least - margin || *high > most + margin;
  const bool lacks_mean = least < -margin / 2 && *low >= 0 && *high <= 1;
  const bool is_black = *high < least + margin / 5;
  if (ratio == 0 || (ratio > 0.02F && !is_outside && !lacks_mean && !is_black)) return false;
  reporter.warn(code::input_range,
                cat("`", path, "` holds values from ", *low, " to ", *high,
                    ", but pictures become ", least, " to ", most, " for `", port.name, "`"),
                "an array is the input as it is: normalize it as the pictures would be");
  return true;
}

}  // namespace edgewise
