// The extension `edgewise._core`. The package around it is the public interface.

#include <sstream>

#include "base/reflect.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "data/image_file.h"
#include "formats/json.h"
#include "python/arrays.h"
#include "python/binding.h"
#include "python/loaded_model.h"
#include "python/operators.h"
#include "python/shims.h"

namespace edgewise::python {
namespace {

using Words = std::vector<std::string>;

/// One thread runs it, and another may watch or cancel it.
class Command : public Reporter {
 public:
  explicit Command(cli::Invocation invocation) : invocation_(std::move(invocation)) {}

  /// What `--json` prints.
  std::string execute() {
    std::ostringstream out;
    cli::execute(invocation_, supervisor_, *this, out, cli::Format::json);
    return std::move(out).str();
  }

  /// For the words of `run`. It gives the diagnostics too.
  std::pair<std::unique_ptr<LoadedModel>, std::string> load(bool ends_at_cut) {
    const Supervisor::Scope scope(&supervisor_);
    const auto options = cli::parse_arguments(invocation_, supervisor_, *this).run.value();
    auto model = std::make_unique<LoadedModel>(options, ends_at_cut, *this);
    return {std::move(model), to_json(to_document(diagnostics()))};
  }

  void cancel() { supervisor_.cancel(); }

  void progress(std::string_view activity, size_t done, size_t total) override {
    const std::lock_guard lock(mutex_);
    state_ = cat(activity, " ", done, "/", total);
  }
  void step(std::string_view activity) override {
    const std::lock_guard lock(mutex_);
    state_ = activity;
  }
  std::string state() {
    const std::lock_guard lock(mutex_);
    return state_;
  }

 private:
  cli::Invocation invocation_;
  Supervisor supervisor_;
  std::mutex mutex_;
  std::string state_;
};

struct GivenArrays {
  explicit GivenArrays(const std::vector<Object>& given) {
    arrays.reserve(given.size());
    for (const Object& array : given) views.push_back(arrays.emplace_back(array).view());
  }

  std::vector<GivenArray> arrays;
  std::vector<ConstView> views;
};

using Sides = std::vector<std::pair<int64_t, int64_t>>;

std::vector<ImageSize> sizes_of(const Sides& sides) {
  return mapped(sides, [](const auto& one) { return ImageSize{one.first, one.second}; });
}

std::vector<Object> run(LoadedModel& model, const std::vector<Object>& given, const Sides& sides) {
  const GivenArrays inputs(given);
  std::vector<Object> arrays;
  for (Tensor& output : unlocked([&] { return model.run(inputs.views, sizes_of(sides)); })) {
    arrays.push_back(to_array(std::move(output)));
  }
  return arrays;
}

/// The thresholds of score and IoU, the most results, whether every class counts, and those to
/// keep.
using Selection = std::tuple<std::optional<float>, std::optional<float>, std::optional<int32_t>,
                             bool, std::vector<std::string>>;

DecodeOptions decoding(const LoadedModel& model, const Selection& selection) {
  const auto& [score, iou, most, every_class, classes] = selection;
  DecodeOptions options{score, iou, most};
  options.classes = most.value_or(options.classes);
  options.every_class = every_class;
  options.then = model.second_stage();
  options.only = classes_named(classes, model.description());
  return options;
}

/// An entry of `results`, and its maps by name.
using Entry = std::pair<std::string, Object>;

Entry entry_of(const Document& json, const Findings& findings) {
  const Object maps(PyDict_New());
  for (const PixelMap& map : findings.maps) {
    if (PyDict_SetItemString(maps.get(), map.name.c_str(), to_array(map.values).get()) < 0) {
      throw PythonError();
    }
  }
  return {to_json(json), maps};
}

Entry entry_of(const LoadedModel& model, const Findings& findings) {
  Document json;
  put_findings(json, findings, model.description());
  return entry_of(json, findings);
}

std::vector<Entry> predict(LoadedModel& model, const std::vector<Object>& given, const Sides& sides,
                           const Selection& selection) {
  const GivenArrays inputs(given);
  std::vector<Entry> entries;
  for (const Findings& findings : unlocked([&] {
         return model.predict(inputs.views, sizes_of(sides), decoding(model, selection));
       })) {
    entries.push_back(entry_of(model, findings));
  }
  return entries;
}

Frame frame_in(const GivenArray& pixels, const std::string& camera) {
  return {from_document<Camera>(from_json(camera)), pixels.bytes()};
}

Entry predict_frame(LoadedModel& model, const Object& given, const std::string& camera,
                    const Selection& selection) {
  const GivenArray pixels(given);
  return entry_of(model, unlocked([&] {
                    return model.predict(frame_in(pixels, camera), decoding(model, selection));
                  }));
}

/// Its threads may call operators in Python, so it is closed without the interpreter's lock.
struct Video {
  Object model;
  std::unique_ptr<VideoRun> run;
};

Object open_video(const Object& model, const std::string& source, const Selection& selection,
                  bool tracks) {
  const auto& loaded = value_of<LoadedModel>(model.get());
  return instance(std::make_unique<Video>(
      Video{model, loaded.open_video(source, decoding(loaded, selection), tracks)}));
}

void close_video(Video& video) {
  unlocked([&] { video.run.reset(); });
}

Object prepare(const LoadedModel& model, size_t input, const Object& given,
               const std::string& camera) {
  const GivenArray pixels(given);
  return to_array(unlocked([&] { return model.prepare(input, frame_in(pixels, camera)); }));
}

Object pixels_of(FunctionRef<Image()> make) {
  const auto [width, height, rgb] = unlocked(make);
  return to_array(Tensor({DType::uint8, {height, width, 3}, {}},
                         {reinterpret_cast<const char*>(rgb.data()), rgb.size()}));
}

/// The entry of `results`, and with `pixels` the frame's RGB. None at the end.
Object next_frame(Video& video, bool pixels) {
  VideoRun& run = *video.run;
  while (!unlocked([&] { return run.is_ready(); })) {
    if (PyErr_CheckSignals() != 0) throw PythonError();
  }
  const VideoFrame* frame = run.next();
  if (frame == nullptr) return Object::none();
  Document json = result_json(run.name(), Moment{frame->index, frame->time}, frame->findings,
                              value_of<LoadedModel>(video.model.get()).description());
  put(json, "dropped", run.summary().dropped);
  return to_python(
      std::pair(entry_of(json, frame->findings),
                pixels ? pixels_of([&] { return to_image(frame->pixels()); }) : Object::none()));
}

Object to_rgb(const Object& given, const std::string& camera) {
  const GivenArray pixels(given);
  return pixels_of([&] { return to_image(frame_in(pixels, camera)); });
}

Object read_rgb(const std::string& path) {
  return pixels_of([&] { return read_image(path); });
}

std::pair<Object, Object> apply_transformer(const std::string& call, const Object& given) {
  const GivenArray values(given);
  auto [result, info] = unlocked([&] {
    transform::Chain chain;
    chain.add(call);
    return chain.apply(Tensor(values.view()), "the array");
  });
  return {to_array(std::move(result)), info ? to_array(*info) : Object::none()};
}

/// For each box that is tracked, its index, its track and its smooth box.
auto update(Tracker& tracker, const std::vector<float>& boxes, const std::vector<float>& scores) {
  require(boxes.size() == 4 * scores.size(), "a box has four numbers");
  return mapped(tracker.tracked(boxes, scores), [](const Detection& found) {
    return std::tuple(found.class_index, found.track,
                      std::vector(found.smooth_box.begin(), found.smooth_box.end()));
  });
}

std::string describe(const LoadedModel& model) { return to_json(model.describe()); }
void reset(LoadedModel& model) {
  unlocked([&] { model.reset_state(); });
}
Object refuse_model() { raise(PyExc_TypeError, "a Command loads a model"); }
Object new_tracker() { return instance(std::make_unique<Tracker>()); }

Object new_command(const Words& words, const Words& program, const std::string& scratch) {
  return instance(std::make_unique<Command>(cli::Invocation{words, program, scratch}));
}
std::string execute(Command& command) {
  return unlocked([&] { return command.execute(); });
}
std::pair<Object, std::string> load(Command& command, bool ends_at_cut) {
  auto [model, diagnostics] = unlocked([&] { return command.load(ends_at_cut); });
  return {instance(std::move(model)), diagnostics};
}
void cancel(Command& command) { command.cancel(); }
std::string state(Command& command) { return command.state(); }

void remove_operator(const std::string& type) { define_operator(type, nullptr); }

int run_main(const Words& words, const Words& program) {
  return unlocked([&] { return cli::run_on_terminal({words, program}); });
}

Object make_module() {
  import_numpy();
  static std::array functions{function<to_rgb>("to_rgb"),
                              function<read_rgb>("read_rgb"),
                              function<apply_transformer>("transform"),
                              function<scripted_input>("scripted_input"),
                              function<define_in_python>("define_operator"),
                              function<remove_operator>("remove_operator"),
                              function<run_main>("main"),
                              PyMethodDef{}};
  static PyModuleDef definition{
      PyModuleDef_HEAD_INIT, "edgewise._core", {}, -1, functions.data(), {}, {}, {}, {}};
  Object module(PyModule_Create(&definition));
  const std::string version(version_number());
  if (PyModule_AddStringConstant(module.get(), "version", version.c_str()) < 0) throw PythonError();

  define_class<LoadedModel, refuse_model>(
      module, "edgewise._core.LoadedModel",
      {method<describe>("describe"), method<reset>("reset"), method<run>("run"),
       method<predict>("predict"), method<predict_frame>("predict_frame"),
       method<prepare>("prepare")});
  define_class<Video, open_video>(module, "edgewise._core.Video",
                                  {method<next_frame>("next"), method<close_video>("close")});
  define_class<Tracker, new_tracker>(module, "edgewise._core.Tracker", {method<update>("update")});
  define_class<Command, new_command>(module, "edgewise._core.Command",
                                     {method<execute>("execute"), method<load>("load"),
                                      method<cancel>("cancel"), method<state>("state")});
  return module;
}

}  // namespace
}  // namespace edgewise::python

// NOLINTNEXTLINE: Python chooses the name.
PyMODINIT_FUNC PyInit__core() {
  return edgewise::python::answer([] { return edgewise::python::make_module(); });
}
