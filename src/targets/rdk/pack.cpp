#include "targets/rdk/pack.h"

#include <embedded/rdk_compile_py.h>

#include "targets/rdk/draft.h"
#include "tensor/npy.h"

namespace edgewise::rdk {
namespace {

/// The newest that `hb_mapper` reads, and the one that the S100's published models have.
constexpr int64_t opset = 11;

std::string calibration_folder(const Piece& piece, size_t input, Board board) {
  return cat("calibration/", piece.stem, "_input_", input, board == Board::s100 ? "" : "_f32");
}

/// `hb_mapper` takes the pixels of a picture, and `hb_compile` what the float model takes.
void add_calibration(Bundle& bundle, const Piece& piece, const DeviceIo& of_file, Board board) {
  bundle.for_each_sample(piece, [&](size_t index, std::span<const Tensor> inputs) {
    constexpr size_t digits = 5;
    std::string number = cat(index);
    number.insert(0, digits - std::min(digits, number.size()), '0');
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string stem = cat(calibration_folder(piece, i, board), "/", number);
      const std::optional<DevicePicture>& picture = piece.device_io.inputs[i].picture;
      if (board == Board::s100) {
        bundle.add(stem + ".npy", to_npy(inputs[i].view()));
      } else if (picture) {
        const Layout layout = of_file.inputs[i].layout.value_or(Layout::nchw);
        bundle.add(cat(stem, ".", picture->color), pixels_of(inputs[i], layout, *picture).bytes());
      } else {
        bundle.add(stem + ".f32", inputs[i].converted(DType::float32).bytes());
      }
    }
  });
}

void warn_of_gaps(const Bundle& bundle, const Piece& piece, const Order& order) {
  const Setting* type = order.setting("calibration_type");
  if (bundle.sample_count(piece) == 0 && (type == nullptr || type->text() != "skip")) {
    order.reporter.warn(
        code::bundle_incomplete,
        cat("there are no calibration samples for `", piece.file, "`, so ",
            compiler_of(order.board), " cannot quantize it"),
        bundle.options().samples == nullptr
            ? "give --calib, or fill the folders that its YAML file names"
            : "an operator before it has no definition; fill the folders that its YAML file names");
  }
}

void warn_of_recipes(const Bundle& bundle, const Order& order) {
  for (const Port& port : bundle.description().inputs) {
    if (!port.layout || port.recipe ||
        (order.config != nullptr && order.config->input(port.name) != nullptr))
      continue;
    order.reporter.warn(code::bundle_incomplete,
                        cat("the model does not say how pictures are prepared for `", port.name,
                            "`, so the chip takes it as floats, not as NV12"),
                        "if it is a picture, state --color, --mean, --std and --resize");
  }
}

void set_defaults(Job& job, std::string_view march, const Order& order) {
  const Piece& piece = *job.piece;
  Draft& draft = job.draft;
  draft.set("onnx_model", piece.file);
  draft.set("march", cat(march));
  draft.set("working_dir", "compiled");
  draft.set("output_model_file_prefix", piece.stem);
  for (size_t i = 0; i < piece.device_io.inputs.size(); ++i) {
    draft.append("cal_data_dir", calibration_folder(piece, i, order.board));
    if (order.board != Board::s100) draft.append("cal_data_type", "float32");
  }
  draft.set("compile_mode", "latency");
  draft.set("optimize_level", "O2");
  if (order.config != nullptr) return draft.set("calibration_type", "default");
  // What the search of `default` mostly ends with, at a fraction of its time.
  draft.set("calibration_type", "max");
  draft.set("max_percentile", Document(0.99995));
}

std::string instructions(Board board) {
  const bool s100 = board == Board::s100;
  return cat(
      "Run `python3 compile.py` where `", compiler_of(board), "` is on the path",
      s100 ? ""
           : " (the vendor's container, or `pip install rdkx5-yolo-mapper 'setuptools<81'` in "
             "Python 3.10)",
      ". It compiles each NPU segment with the YAML file of its name, into `compiled/` as a `",
      s100 ? ".hbm" : ".bin", "` file. ", "Add samples to `calibration/` as ",
      s100 ? "`.npy` arrays that are normalized, as the ONNX file takes them"
           : "raw float32 in the ONNX file's shape: pixels of 0..255 for a picture, and otherwise "
             "what the file takes",
      ".\n\n"
      "Feed the compiled model as `device_io` in `manifest.json` says, and skip the segments that "
      "it `replaces`. "
      "An input with a `picture` takes resized pixels, which the chip converts and normalizes. "
      "NV12 is H rows of luma, then H/2 rows of alternating U and V",
      s100 ? ", which the S100 takes as two inputs, `NAME_y` and `NAME_uv`" : "",
      ". OpenCV's `COLOR_BGR2YUV_I420` gives the `video` range; if your source gives `full`, set "
      "`input_space_and_range: regular`. Other inputs and all outputs are float32. "
      "`hb_model_info` shows the compiled model's own account of them.\n");
}

}  // namespace

void pack(Bundle& bundle, Reporter& reporter) {
  const BundleOptions& options = bundle.options();
  const Order order{board_of(options.target.arch), options.rdk_config, reporter};
  std::vector<Job> jobs;
  for (Piece* piece : bundle.npu_pieces()) {
    Job& job = jobs.emplace_back(Job{piece, bundle.add_onnx(*piece, opset), {}});
    const DeviceIo of_file = piece->device_io;
    set_defaults(job, options.target.arch, order);
    describe_inputs(job, order);
    add_calibration(bundle, *piece, of_file, order.board);
    warn_of_gaps(bundle, *piece, order);
  }
  warn_of_recipes(bundle, order);
  describe_nodes(jobs, order);
  if (order.config != nullptr) pass_settings(jobs, order);
  for (const Job& job : jobs) bundle.add(job.piece->stem + ".yaml", job.draft.yaml());
  bundle.add("compile.py", embedded::rdk_compile_py);
  bundle.instructions = instructions(order.board);
}

}  // namespace edgewise::rdk
