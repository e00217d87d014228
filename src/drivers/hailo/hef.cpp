#include "drivers/hailo/hef.h"

#include <cstdlib>
#include <cstring>

#include "base/integers.h"
#include "drivers/hailo/boxes.h"

namespace edgewise::hailo {
namespace {

constexpr const char* how_to_install =
    "install `hailo-all` on a Raspberry Pi, or else the packages hailort and hailort-pcie-driver "
    "in one version";

bool gives_boxes(const Stream& stream) {
  return stream.order == abi::nms || stream.order == abi::nms_by_class ||
         stream.order == abi::nms_by_score;
}

NativeTensor dense_form(const Stream& stream) {
  constexpr std::array elements{Element::uint8, Element::uint16, Element::float32};
  require(stream.type >= abi::uint8 && stream.type <= abi::float32, "`", stream.names[0],
          "` has the type ", int{stream.type});
  const Shape shape = with_rank(stream.shape, 4);
  check_shape(shape);
  const Element element = elements[stream.type - abi::uint8];
  NativeTensor tensor =
      stream.order == abi::nchw
          ? NativeTensor::dense(element, as_nchw(shape, Layout::nhwc)).permuted(nchw_to_nhwc())
          : NativeTensor::dense(element, shape);
  if (stream.type == abi::float32 || stream.levels.empty()) return tensor;
  tensor.channel_axis = 3;
  tensor.scales = mapped(stream.levels, &abi::Levels::scale);
  tensor.zero_points = mapped(stream.levels, &abi::Levels::zero_point);
  return tensor;
}

class HefContext final : public NpuContext {
 public:
  explicit HefContext(Hef& hef) : hef_(hef), segment_(hef.segment) {
    for (const Stream& stream : hef.inputs) given_.push_back(allocate(stream));
    for (const Stream& stream : hef.outputs) taken_.push_back(allocate(stream));
    const DeviceIo& io = segment_.io;
    for (NativeTensor& input : bind(hef.inputs, given_, io.inputs, segment_.input_aliases)) {
      inputs.push_back({std::move(input)});
    }
    if (!io.nms) {
      outputs = bind(hef.outputs, taken_, io.outputs, segment_.output_aliases);
      return;
    }
    require(hef.outputs.size() == 1 && gives_boxes(hef.outputs[0]), "it has no NMS");
    wanted_ = {io.nms->score_threshold, io.nms->iou_threshold};
  }

  void select(const DecodeOptions& options) override {
    if (const std::optional<DeviceNms>& nms = segment_.io.nms) {
      wanted_ = {options.score_threshold.value_or(nms->score_threshold),
                 options.iou_threshold.value_or(nms->iou_threshold)};
    }
  }

  void run() override { hef_.run(given_, taken_, wanted_); }

  std::optional<Findings> findings() const override try {
    if (!segment_.io.nms) return std::nullopt;
    const Stream& stream = hef_.outputs[0];
    BoxReader reader(segment_.classes, segment_.image);
    if (stream.order == abi::nms_by_score) {
      reader.read_by_score({static_cast<const char*>(taken_[0]), stream.size});
    } else {
      reader.read_by_class({static_cast<const float*>(taken_[0]), stream.size / sizeof(float)});
    }
    return Findings{reader.take(), {}, {}};
  } catch (const Invalid& cause) {
    segment_.fail_as_different(cause.what());
  }

 private:
  /// On pages of their own, the chip can reach them without a copy.
  void* allocate(const Stream& stream) {
    constexpr int64_t page = 1 << 14;
    const size_t size = round_up(static_cast<int64_t>(stream.size) + 1, page);
    void* memory = memories_.emplace_back(std::aligned_alloc(page, size), std::free).get();
    if (memory == nullptr) throw std::bad_alloc();
    return std::memset(memory, 0, size);
  }

  /// HailoRT lists streams in an order of its own, so their shapes and names must tell.
  std::vector<NativeTensor> bind(std::span<const Stream> streams, std::span<void* const> buffers,
                                 std::span<const DeviceTensor> wanted,
                                 std::span<const std::vector<std::string>> aliases) const {
    require(streams.size() == wanted.size(), "it has ", counted(streams.size(), "stream"),
            " where the manifest has ", wanted.size());
    std::vector<NativeTensor> tensors;
    std::vector<bool> is_bound(streams.size());
    for (const DeviceTensor& tensor : wanted) {
      const size_t own = stream_for(streams, tensor, aliases[tensors.size()]);
      require(!is_bound[own], "two tensors fit only `", streams[own].names[0], "`");
      is_bound[own] = true;
      tensors.push_back(segment_.fitted(form_for(streams[own], tensor),
                                        static_cast<int64_t>(streams[own].size), tensor));
      require(tensor.shape.product() * element_size(tensors.back().element) ==
                  static_cast<int64_t>(streams[own].size),
              "`", tensor.name, "` has frames of ", streams[own].size, " bytes");
      tensors.back().data = static_cast<std::byte*>(buffers[own]);
    }
    return tensors;
  }

  /// The shape of a frame with packed colours says no more than its size.
  static NativeTensor form_for(const Stream& stream, const DeviceTensor& tensor) {
    require(!gives_boxes(stream), "it has an NMS");
    const bool is_packed = tensor.image && (tensor.image->format == PixelFormat::rgbx ||
                                            is_subsampled(tensor.image->format));
    return is_packed ? NativeTensor::dense(Element::uint8, tensor.shape) : dense_form(stream);
  }

  static size_t stream_for(std::span<const Stream> streams, const DeviceTensor& tensor,
                           std::span<const std::string> aliases) {
    if (streams.size() == 1) return 0;
    std::vector<size_t> fitting;
    for (size_t index = 0; index < streams.size(); ++index) {
      if (form_for(streams[index], tensor).with_shape(tensor.shape)) fitting.push_back(index);
    }
    require(!fitting.empty(), "no stream has the shape ", tensor.shape, " of `", tensor.name, "`");
    if (fitting.size() == 1) return fitting[0];
    for (const std::string& alias : aliases) {
      const auto has_it = [&](size_t index) { return contains(streams[index].names, alias); };
      if (std::ranges::count_if(fitting, has_it) == 1) {
        return *std::ranges::find_if(fitting, has_it);
      }
    }
    reject("several streams have the shape of `", tensor.name, "`, and none its name");
  }

  Hef& hef_;
  const CompiledSegment& segment_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> memories_;
  std::vector<void*> given_;
  std::vector<void*> taken_;
  Thresholds wanted_;
};

}  // namespace

Library open_library() { return {{"libhailort.so"}, how_to_install}; }

Hef::Hef(const CompiledSegment& segment, int64_t major) : segment(segment) {
  std::array<uint32_t, 3> numbers{};
  library_[abi::version](&numbers);
  std::ranges::copy(numbers, version_.begin());
  runtime = cat("HailoRT ", join(version_, "."));
  contexts = 3;  // The chip takes a frame while it still works on the last.
  if (version_[0] != major || version_ < Version{4, 17}) {
    throw Error("device-version"_code,
                cat(runtime, " is installed, and a model for ", segment.arch, " needs ",
                    major == 4 ? "version 4, from 4.17 on" : "version 5"),
                "4 is for the Hailo-8 and 8L, and 5 for later chips: install the one for this "
                "board's chip, and convert with its --target");
  }
  if (segment.io.nms && !segment.io.nms->suppresses) {
    throw Error("device-mismatch"_code,
                "the bundle has `bbox_decoding_only`, whose output Edgewise does not read",
                "export it without that option");
  }
}

std::unique_ptr<NpuContext> Hef::make_context() try {
  return std::make_unique<HefContext>(*this);
} catch (const Invalid& cause) {
  segment.fail_as_different(cause.what());
}

void Hef::check_hef(int status) const {
  // The compiler 3.27 came with HailoRT 4.17, and so on. From 5 on they share their numbers.
  Version needed = version_in(segment.compiler_version.value_or(""));
  needed = needed[0] == 3 ? Version{4, needed[1] - 10} : Version{needed[0], needed[1]};
  if (status == abi::hef_too_new || (status == abi::invalid_hef && version_ < needed)) {
    throw Error(
        "device-version"_code,
        cat(runtime, " is too old for `", segment.file, "`",
            needed[0] == 0 ? ""
                           : cat(", which the compiler ", *segment.compiler_version,
                                 " has built for HailoRT ", needed[0], ".", needed[1])),
        "update HailoRT and its driver together, or build with the compiler of their release");
  }
  if (status == abi::hef_damaged) segment.fail_as_different("HailoRT finds it damaged");
  if (status == abi::other_device || status == abi::invalid_hef) {
    throw Error("device-mismatch"_code,
                cat(runtime, " refuses `", segment.file, "` (status ", status,
                    "): it is built for ", segment.arch, ", and this chip is another",
                    status == abi::invalid_hef ? ", or the file is too new or damaged" : ""),
                "`hailortcli fw-control identify` names the chip; convert with that --target, such "
                "as hailo8l");
  }
}

void Hef::check(int status, std::string_view purpose) const {
  if (status == 0) return;
  check_hef(status);
  if (status == abi::driver_differs) {
    const std::string driver = system_text("/sys/module/hailo_pci/version");
    throw Error("device-version"_code,
                cat(runtime, " needs the kernel driver of the same version, and that is ",
                    driver.empty() ? "another" : driver),
                cat(how_to_install, ", and reboot; a container needs its host's version"));
  }
  if (status == abi::no_driver) {
    throw Error("device-missing"_code, cat(runtime, " finds no kernel driver"),
                cat(how_to_install, ", and reboot"));
  }
  if (status == abi::no_device || status == abi::in_use) {
    throw Error("device-missing"_code, cat(runtime, " finds no chip that is free"),
                "`hailortcli scan` lists the chips, and `fuser /dev/hailo0` who holds one");
  }
  if (status == abi::timed_out) {
    throw Error(
        "device-failed"_code,
        cat("the chip has timed out after ", npu_timeout, " seconds on `", segment.file, "`"),
        "see `dmesg`, and check the board's power supply and the chip's cooling");
  }
  const char* text = library_[abi::status_text](status);
  throw Error("device-failed"_code,
              cat(runtime, " cannot ", purpose, " for `", segment.file, "` (status ", status, ", ",
                  text != nullptr ? text : "unknown", ")"),
              "hailort.log says more; if it names max_desc_page_size, load the driver with "
              "`force_desc_page_size=4096`");
}

}  // namespace edgewise::hailo
