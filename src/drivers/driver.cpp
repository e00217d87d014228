#include "drivers/driver.h"

#include <charconv>
#include <fstream>

namespace edgewise {

NativeTensor CompiledSegment::fitted(const NativeTensor& tensor, int64_t bytes,
                                     const DeviceTensor& wanted) const try {
  tensor.check(bytes);
  std::optional<NativeTensor> result = tensor.with_shape(wanted.shape);
  require(result.has_value(), "it has the shape ", tensor.shape, ", and the manifest ",
          wanted.shape);
  return std::move(*result);
} catch (const Invalid& cause) {
  fail_as_different(cat("for `", wanted.name, "`, ", cause.what()));
}

std::vector<size_t> CompiledSegment::places(std::span<const DeviceTensor> wanted,
                                            std::span<const std::string> names) const {
  if (names.size() != wanted.size()) {
    fail_as_different(
        cat("it has ", names, " where the manifest has ", mapped(wanted, &DeviceTensor::name)));
  }
  const bool by_name = std::ranges::all_of(
      wanted, [&](const DeviceTensor& tensor) { return contains(names, tensor.name); });
  std::vector<size_t> found;
  found.reserve(wanted.size());
  for (const DeviceTensor& tensor : wanted) {
    found.push_back(by_name ? std::ranges::find(names, tensor.name) - names.begin() : found.size());
  }
  return found;
}

void CompiledSegment::fail_as_different(std::string_view cause) const {
  throw Error("device-mismatch"_code, cat("`", file, "` does not fit its bundle: ", cause),
              "build this bundle again with `edgewise build`, and copy the whole folder");
}

std::string system_text(const Path& path) {
  std::string text;
  std::getline(std::ifstream(path), text);
  std::ranges::replace(text, '\0', ' ');
  return std::string(trim(text));
}

std::string this_board() {
  const std::string model = system_text("/proc/device-tree/model");
  return model.empty() ? "this board" : cat("this board (", model, ")");
}

Version version_in(std::string_view text) {
  Version version{};
  for (int64_t& number : version) {
    text = {std::from_chars(text.begin(), text.end(), number).ptr, text.end()};
    if (!text.starts_with('.')) break;
    text.remove_prefix(1);
  }
  return version;
}

}  // namespace edgewise
