#include "targets/earlier_bundle.h"

#include "base/checksum.h"
#include "base/reflect.h"
#include "formats/file_bytes.h"
#include "formats/json.h"
#include "targets/manifest.h"

namespace edgewise {
namespace {

int64_t checksum_of(const FileBytes& file) {
  constexpr int64_t piece = 1 << 20;
  uint32_t sum = 0;
  for (int64_t at = 0; at < file.size(); at += piece) sum = crc32(file.part(at, piece).read(), sum);
  return sum;
}

}  // namespace

EarlierBundle::EarlierBundle(Path folder, std::span<const Chip> chips)
    : folder_(std::move(folder)) {
  try {
    const Document manifest = from_json(read_file(folder_ / manifest_name));
    require(read_field<std::string>(manifest, "format") == bundle_format, "it is not ours");
    names_.emplace(manifest_name);
    for (const std::string& name : read_field<std::vector<std::string>>(manifest, "files")) {
      if (stays_inside(name)) names_.insert(name);
    }
    for (const auto& [name, sum] : manifest.at("checksums").as<Document::Map>()) {
      checksums_[name] = sum.as<int64_t>();
    }
    const Chip* chip = target_among(chips, read_field<std::string>(manifest, "target")).chip;
    require(chip != nullptr, "it is for no NPU");
    vendor_ = chip->vendor;
    for (const Document& segment : manifest.at("segments").as<Document::List>()) {
      if (read_field<Device>(segment, "device") != Device::npu) continue;
      stems_.insert(Path(read_field<std::string>(segment, "file")).stem());
    }
  } catch (const Error&) {
    return;
  } catch (const Invalid&) {
    return;
  }
}

bool EarlierBundle::is_edited(const std::string& name) const {
  const Path path = folder_ / name;
  if (!is_file(path)) return true;
  if (const auto sum = checksums_.find(name); sum != checksums_.end()) {
    return file_size(path) > 0 && checksum_of(FileBytes(path)) != sum->second;
  }
  if (const std::optional<Stamp> stamp = stamp_on(path)) return stamp->is_edited;
  // A manifest may have the checksums of text files alone. It was written last.
  return last_write_time(path) > last_write_time(folder_ / manifest_name);
}

std::vector<std::string> EarlierBundle::edited() const {
  std::vector<std::string> names;
  for (const auto& [name, sum] : checksums_) {
    if (has(name) && is_edited(name)) names.push_back(name);
  }
  return names;
}

/// Only what the vendor's compiler calls by these names is deleted. Any other compiled model, or
/// file that is named after a segment, may be the user's.
void EarlierBundle::outdate_compiled(OutputFiles& files, const Path& spared) const {
  if (vendor_ == nullptr) return;
  const std::vector<std::string_view>& endings = vendor_->compiled_endings;
  std::error_code ignored;
  for (const Path& path :
       std::filesystem::directory_iterator(folder_ / vendor_->compiled_folder, ignored)) {
    if (path == spared) continue;
    const std::string name = path.filename();
    const std::string stem = name.substr(0, name.find_first_of("._", name.find('_') + 1));
    const std::string ending = stems_.contains(stem) ? name.substr(stem.size()) : "";
    if (const std::optional<Stamp> stamp = stamp_on(path); stamp && is_file(path)) {
      files.outdate(path, stamp->is_edited && name != log_name);
    } else if (is_file(path) && (!ending.empty() || contains(endings, path.extension().string()))) {
      files.outdate(path, !contains(endings, ending) && ending != record_ending &&
                              !ending.starts_with(self_test_ending));
    }
  }
}

void EarlierBundle::outdate(OutputFiles& files, const Checksums& following) const {
  if (names_.empty()) return;
  // Without its manifest, what is left after a kill is no bundle.
  const std::string manifest(manifest_name);
  files.outdate(folder_ / manifest, is_edited(manifest));
  bool is_the_same = following == checksums_;
  for (const std::string& name : names_) {
    if (!is_there(folder_ / name)) continue;
    const bool edited = is_edited(name);
    files.outdate(folder_ / name, edited);
    is_the_same = is_the_same && !edited;
  }
  if (!is_the_same && !stems_.empty()) outdate_compiled(files);
}

}  // namespace edgewise
