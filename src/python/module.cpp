// The extension `edgewise._core`. The package around it is the public interface.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "base/reflect.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "data/image_file.h"
#include "formats/json.h"
#include "python/arrays.h"
#include "python/loaded_model.h"
#include "python/operators.h"
#include "python/shims.h"

namespace edgewise::python {
namespace {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

/// As bytes, since a file's name need not be UTF-8.
std::vector<std::string> words_in(const std::vector<nb::bytes>& given) {
  std::vector<std::string> words;
  words.reserve(given.size());
  for (const nb::bytes& word : given) words.emplace_back(word.c_str(), word.size());
  return words;
}

/// One thread runs it, and another may watch or cancel it.
class Command : public Reporter {
 public:
  Command(const std::vector<nb::bytes>& words, const std::vector<nb::bytes>& program,
          const nb::bytes& scratch)
      : invocation_{words_in(words), words_in(program), words_in({scratch}).front()} {}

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
  explicit GivenArrays(const nb::tuple& given) {
    arrays.reserve(given.size());
    for (const nb::handle array : given) views.push_back(arrays.emplace_back(array).view());
  }

  std::vector<GivenArray> arrays;
  std::vector<ConstView> views;
};

template <class Work>
auto unlocked(Work work) {
  const nb::gil_scoped_release release;
  return work();
}

using Sides = std::vector<std::pair<int64_t, int64_t>>;

std::vector<ImageSize> sizes_of(const Sides& sides) {
  return mapped(sides, [](const auto& one) { return ImageSize{one.first, one.second}; });
}

nb::list run(LoadedModel& model, const nb::tuple& given, const Sides& sides) {
  const GivenArrays inputs(given);
  nb::list arrays;
  for (Tensor& output : unlocked([&] { return model.run(inputs.views, sizes_of(sides)); })) {
    arrays.append(to_array(std::move(output)));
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
nb::tuple entry_of(const Document& json, const Findings& findings) {
  const nb::dict maps;
  for (const PixelMap& map : findings.maps) maps[map.name.c_str()] = to_array(map.values);
  return nb::make_tuple(to_json(json), maps);
}

nb::tuple entry_of(const LoadedModel& model, const Findings& findings) {
  Document json;
  put_findings(json, findings, model.description());
  return entry_of(json, findings);
}

nb::list predict(LoadedModel& model, const nb::tuple& given, const Sides& sides,
                 const Selection& selection) {
  const GivenArrays inputs(given);
  nb::list entries;
  for (const Findings& findings : unlocked([&] {
         return model.predict(inputs.views, sizes_of(sides), decoding(model, selection));
       })) {
    entries.append(entry_of(model, findings));
  }
  return entries;
}

Frame frame_in(const GivenArray& pixels, const std::string& camera) {
  return {from_document<Camera>(from_json(camera)), pixels.bytes()};
}

nb::tuple predict_frame(LoadedModel& model, nb::handle given, const std::string& camera,
                        const Selection& selection) {
  const GivenArray pixels(given);
  return entry_of(model, unlocked([&] {
                    return model.predict(frame_in(pixels, camera), decoding(model, selection));
                  }));
}

/// Its threads may call operators in Python, so it is closed without the interpreter's lock.
struct Video {
  Video(const LoadedModel& model, const nb::bytes& source, const Selection& selection, bool tracks)
      : description(model.description()),
        run(model.open_video(words_in({source}).front(), decoding(model, selection), tracks)) {}

  /// The entry of `results`, and with `pixels` the frame's RGB. None at the end.
  nb::object next(bool pixels) const;

  const Description& description;
  std::unique_ptr<VideoRun> run;
};

nb::object prepare(const LoadedModel& model, size_t input, nb::handle given,
                   const std::string& camera) {
  const GivenArray pixels(given);
  return to_array(unlocked([&] { return model.prepare(input, frame_in(pixels, camera)); }));
}

nb::object pixels_of(FunctionRef<Image()> make) {
  const auto [width, height, rgb] = unlocked(make);
  return to_array(Tensor({DType::uint8, {height, width, 3}, {}},
                         {reinterpret_cast<const char*>(rgb.data()), rgb.size()}));
}

nb::object Video::next(bool pixels) const {
  while (!unlocked([&] { return run->is_ready(); })) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  const VideoFrame* frame = run->next();
  if (frame == nullptr) return nb::none();
  Document json =
      result_json(run->name(), Moment{frame->index, frame->time}, frame->findings, description);
  put(json, "dropped", run->summary().dropped);
  return nb::make_tuple(entry_of(json, frame->findings),
                        pixels ? pixels_of([&] { return to_image(frame->pixels()); }) : nb::none());
}

nb::object to_rgb(nb::handle given, const std::string& camera) {
  const GivenArray pixels(given);
  return pixels_of([&] { return to_image(frame_in(pixels, camera)); });
}

nb::object read_rgb(const nb::bytes& path) {
  const Path file = words_in({path}).front();
  return pixels_of([&] { return read_image(file); });
}

nb::tuple apply_transformer(const std::string& call, nb::handle given) {
  const GivenArray values(given);
  auto [result, info] = unlocked([&] {
    transform::Chain chain;
    chain.add(call);
    return chain.apply(Tensor(values.view()), "the array");
  });
  return nb::make_tuple(to_array(std::move(result)), info ? to_array(*info) : nb::none());
}

void raise_as_diagnostics(const std::exception_ptr& thrown, void* /*payload*/) {
  std::vector<Diagnostic> errors;
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    return PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Invalid& cause) {
    errors = Error("input-mismatch"_code, cause.what(), "see docs/python.md").diagnostics();
  } catch (const Error& error) {
    errors = error.diagnostics();
  }
  const nb::object error = nb::module_::import_("edgewise.diagnostics")
                               .attr("error_from_json")(to_json(to_document(errors)));
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

void define_module(nb::module_& module) {
  import_numpy();
  nb::set_leak_warnings(false);  // Registered operators stay to the end, with all that they hold.
  nb::register_exception_translator(raise_as_diagnostics);
  module.attr("version") = std::string(version_number());

  nb::class_<LoadedModel>(module, "LoadedModel")
      .def("describe", [](const LoadedModel& model) { return to_json(model.describe()); })
      .def("reset", &LoadedModel::reset_state, Unlocked())
      .def("run", run)
      .def("predict", predict)
      .def("predict_frame", predict_frame)
      .def("prepare", prepare);
  nb::class_<Video>(module, "Video")
      .def(nb::init<const LoadedModel&, const nb::bytes&, const Selection&, bool>(),
           nb::keep_alive<1, 2>())
      .def("next", &Video::next)
      .def(
          "close", [](Video& video) { video.run.reset(); }, Unlocked());
  nb::class_<Tracker>(module, "Tracker")
      .def(nb::init<>())
      .def("update",
           [](Tracker& tracker, const std::vector<float>& boxes, const std::vector<float>& scores) {
             require(boxes.size() == 4 * scores.size(), "a box has four numbers");
             return mapped(tracker.tracked(boxes, scores), [](const Detection& found) {
               return std::tuple(found.class_index, found.track,
                                 std::vector(found.smooth_box.begin(), found.smooth_box.end()));
             });
           });
  nb::class_<Command>(module, "Command")
      .def(nb::init<const std::vector<nb::bytes>&, const std::vector<nb::bytes>&,
                    const nb::bytes&>())
      .def("execute", &Command::execute, Unlocked())
      .def("load", &Command::load, Unlocked())
      .def("cancel", &Command::cancel)
      .def("state", &Command::state);
  module.def("to_rgb", to_rgb);
  module.def("read_rgb", read_rgb);
  module.def("transform", apply_transformer);
  define_for_shims(module);
  module.def("define_operator", define_in_python);
  module.def("remove_operator", [](const std::string& type) { define_operator(type, nullptr); });
  module.def("main",
             [](const std::vector<nb::bytes>& words, const std::vector<nb::bytes>& program) {
               const cli::Invocation invocation{words_in(words), words_in(program)};
               return unlocked([&] { return cli::run_on_terminal(invocation); });
             });
}

}  // namespace
}  // namespace edgewise::python

NB_MODULE(_core, module) { edgewise::python::define_module(module); }  // NOLINT: it is their macro.
