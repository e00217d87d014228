#include "drivers/rdk/model.h"

namespace edgewise::rdk {
namespace {

Library open_dnn() { return {{"libdnn.so", "/usr/hobot/lib/libdnn.so"}, how_to_update}; }
Library open_ucp() { return {{"libhbucp.so", "/usr/hobot/lib/libhbucp.so"}, how_to_update}; }

}  // namespace

bool is_present() {
  return is_there("/dev/bpu") || is_there("/dev/bpu_core0") || open_ucp() ||
         open_dnn().has(abi::version);
}

DnnModel::DnnModel(const CompiledSegment& segment, bool is_s100)
    : segment(segment), platform(is_s100 ? open_ucp() : open_dnn()), library(open_dnn()) {
  version_ = library[abi::version]();
  runtime = "libdnn " + version_;
  contexts = 3;  // The X3 has two cores.
  if (library.has(abi::ucp::infer) != is_s100 && (!is_s100 || !platform)) {
    throw Error("device-mismatch"_code,
                cat("`", segment.file, "` is built for ", segment.arch, ", and ", runtime, " on ",
                    this_board(), " is ", is_s100 ? "an X3's or an X5's" : "an S100's"),
                "convert the model with this board's --target");
  }
  platform.require_open();
  if (!is_s100 && version_in(version_) < Version{1, 18}) {
    throw Error("device-version"_code,
                cat(runtime, " is installed, and Edgewise needs 1.18 or later"), how_to_update);
  }
  const char* path = segment.file.c_str();
  if (const int32_t status = library[abi::load](&pack_, &path, 1); status != 0) {
    fail_to_load(status);
  }
  const char** models = nullptr;
  int32_t count = 0;
  if (library[abi::models](&models, &count, pack_) == 0 && count == 1 &&
      library[abi::model](&handle, pack_, *models) == 0) {
    return;
  }
  library[abi::release](pack_);
  segment.fail_as_different(cat("it holds ", counted(count, "model")));
}

DnnModel::~DnnModel() { library[abi::release](pack_); }

void DnnModel::fail_to_load(int32_t status) const {
  if (status == abi::dnn::no_memory) check(status, "load the model");
  // The library and the compiler of one release share their first two numbers.
  const Version own = version_in(version_);
  const Version needed = version_in(segment.compiler_version.value_or(""));
  if (own[0] == needed[0] && own[1] < needed[1]) {
    throw Error(
        "device-version"_code,
        cat(runtime, " refuses `", segment.file, "` (error ", status, "), which is built for ",
            segment.arch, " by the newer compiler ", *segment.compiler_version),
        cat(how_to_update, "; if this board's chip is another, convert for that"));
  }
  throw Error(
      "device-mismatch"_code,
      cat(runtime, " refuses `", segment.file, "` (error ", status, "): it is built for ",
          segment.arch, ", and ", this_board(), " has another chip, or the file is damaged"),
      "convert the model with this board's --target, and copy the whole bundle");
}

void DnnModel::check(int32_t status, std::string_view purpose) const {
  if (status == 0) return;
  const char* text = library.has(abi::error_text) ? library[abi::error_text](status) : nullptr;
  throw Error(
      "device-failed"_code,
      cat(runtime, " cannot ", purpose, " for `", segment.file, "` (error ", status,
          text != nullptr ? cat(", ", text) : "", ")"),
      "its own message above, and `dmesg`, say more; memory for the BPU is set in srpi-config");
}

void DnnModel::check_run(int32_t status) const {
  if (status != abi::dnn::timed_out) return check(status, "run");
  throw Error("device-failed"_code,
              cat("the BPU has timed out after ", npu_timeout, " seconds on `", segment.file, "`"),
              "see `dmesg`, and `hrut_somstatus` for its load and temperature");
}

std::vector<std::string> DnnModel::names(const abi::Side& side) const {
  int32_t count = 0;
  check(library[side.count](&count, handle), "count ports");
  std::vector<std::string> all;
  for (int32_t index = 0; index < count; ++index) {
    const char* name = "";
    check(library[side.name](&name, handle, index), "name a port");
    all.emplace_back(name);
  }
  return all;
}

Element element_of(int32_t type) {
  using enum Element;
  constexpr std::array<std::optional<Element>, 14> elements{{{},
                                                             {},
                                                             int8,
                                                             uint8,
                                                             float16,
                                                             int16,
                                                             uint16,
                                                             float32,
                                                             int32,
                                                             int32,
                                                             {},
                                                             int64,
                                                             int64,
                                                             uint8}};
  const std::optional<Element> own = type >= 0 && type < 14 ? elements[type] : std::nullopt;
  require(own.has_value(), "a tensor has the type ", type);
  return *own;
}

}  // namespace edgewise::rdk
