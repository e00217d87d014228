#include "data/dumps/dumps.h"

#include <cstring>

#include "data/arrays.h"
#include "data/file_names.h"
#include "data/folder.h"

namespace edgewise {
namespace {

template <class Stored>
std::optional<Tensor> widened(std::string_view bytes, float (*widen)(Stored) = nullptr) {
  if (bytes.size() % sizeof(Stored) != 0 || bytes.size() / sizeof(Stored) > max_elements) {
    return std::nullopt;
  }
  Tensor result(Type::float32({static_cast<int64_t>(bytes.size() / sizeof(Stored))}));
  for (float& value : result.mutable_values<float>()) {
    Stored stored{};
    std::memcpy(&stored, bytes.data(), sizeof stored);
    bytes.remove_prefix(sizeof stored);
    value = widen != nullptr ? widen(stored) : static_cast<float>(stored);
  }
  return result;
}

/// So that `output_10` follows `output_9`.
bool comes_before(const Dump& a, const Dump& b) {
  const auto key = [](const Dump& dump) {
    const size_t digits = dump.name.find_last_not_of("0123456789") + 1;
    return std::pair(dump.name.substr(0, digits), parse_integer(dump.name.substr(digits)));
  };
  return key(a) < key(b);
}

std::vector<Dump> dumps_at(const Path& path) {
  const bool names_folder = is_folder(path);
  std::vector<Dump> dumps;
  for (const Path& file : names_folder ? files_below(path) : std::vector{path}) {
    if (is_array_file(file)) {
      for (auto& [name, array] : read_arrays(file)) dumps.push_back({name, file, std::move(array)});
    } else if (!names_folder || is_raw_file(file) || file.extension() == ".dat") {
      dumps.push_back({file.stem(), file, std::nullopt, read_file(file)});
    }
  }
  if (dumps.empty()) {
    throw Error("no-samples"_code, cat("`", path, "` holds no .npy, .npz, .bin or .raw file"),
                "save each of the runtime's tensors in a file, or name the files");
  }
  std::stable_sort(dumps.begin(), dumps.end(), comes_before);
  return dumps;
}

DumpScale scale_in(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ',');
  DumpScale scale{{parse_float(parts[0]).value_or(0)}};
  if (is_array_file(parts[0])) {
    const Tensor array = read_array(parts[0]).converted(DType::float32);
    scale.scales.assign(array.values<float>().begin(), array.values<float>().end());
  }
  const std::optional<float> zero = parts.size() == 1 ? 0 : parse_float(parts[1]);
  const auto is_sound = [](float value) { return value > 0; };
  if (parts.size() > 2 || !zero || scale.scales.empty() ||
      !std::ranges::all_of(scale.scales, is_sound)) {
    throw Error("usage"_code, cat("--quantization takes a scale above 0, not `", text, "`"),
                "write [NAME=]SCALE[,ZERO_POINT]; a .npy file gives a scale for each channel");
  }
  scale.zero_point = *zero;
  return scale;
}

}  // namespace

std::string Dump::label() const {
  return lowercase(path.extension().string()) == ".npz" ? cat(path, ":", name) : path.string();
}

bool Dump::is_named(std::string_view tensor) const {
  const std::string own = file_name_from(name);
  const std::string other = file_name_from(tensor);
  // `run --dump-layers` puts four digits first.
  const bool is_numbered = own.size() > 5 && own.find_first_not_of("0123456789") == 4;
  return !tensor.empty() && (own == other || (is_numbered && own.substr(5) == other));
}

std::optional<Tensor> Dump::numbers(DumpType type) const {
  if (array) return array->converted(DType::float32).reshaped({array->elements()});
  switch (type) {
    case DumpType::float32: return widened<float>(bytes);
    case DumpType::float16: return widened<uint16_t>(bytes, half_to_float);
    case DumpType::int8: return widened<int8_t>(bytes);
    case DumpType::uint8: return widened<uint8_t>(bytes);
    case DumpType::int16: return widened<int16_t>(bytes);
    case DumpType::uint16: return widened<uint16_t>(bytes);
    case DumpType::int32: break;
  }
  return widened<int32_t>(bytes);
}

Dumps::Dumps(std::span<const std::string> paths, const DumpFlags& flags)
    : type(flags.type), layout(flags.layout) {
  for (const std::string& argument : paths) {
    const size_t gap = is_there(argument) ? std::string::npos : argument.rfind('=');
    std::vector<Dump> found = dumps_at(argument.substr(gap + 1));
    if (gap != std::string::npos && found.size() == 1) found[0].name = argument.substr(0, gap);
    std::move(found.begin(), found.end(), std::back_inserter(all));
  }
  std::vector<DumpScale> in_order;
  for (const std::string& argument : flags.scales) {
    const size_t gap = argument.rfind('=');
    DumpScale scale = scale_in(std::string_view(argument).substr(gap + 1));
    const std::string name = argument.substr(0, gap);
    const auto dump = std::ranges::find_if(all, [&](const Dump& one) {
      return one.name == name || one.path == name || one.path.filename() == name;
    });
    if (gap == std::string::npos) {
      in_order.push_back(std::move(scale));
    } else if (dump != all.end()) {
      dump->scale = std::move(scale);
    } else {
      scales_by_tensor[name] = std::move(scale);
    }
  }
  if (!in_order.empty() && in_order.size() != all.size()) {
    throw Error("usage"_code,
                cat("--quantization gives ", counted(in_order.size(), "scale"),
                    " without a name, for ", counted(all.size(), "tensor")),
                "give one for each in their order, or write NAME=SCALE[,ZERO_POINT]");
  }
  for (size_t i = 0; i < in_order.size(); ++i) all[i].scale = std::move(in_order[i]);
}

}  // namespace edgewise
