#include "python/shims.h"
#include <nanobind/stl/string.h>
#include "base/reflect.h"
#include "formats/json.h"
#include "vendors/hailo/model_script.h"

namespace edgewise::python {
namespace {

/// What a Hailo model script does to the data for an input.
std::string scripted_input(const nanobind::bytes& script, size_t index) {
  Reporter reported_by_the_verb;
  const ScriptedInput input =
      hailo::read_model_script(std::string(script.c_str(), script.size()), reported_by_the_verb)
          .input(index);
  Document json;
  put(json, "swaps", input.swaps_channels);
  put(json, "mean", input.mean);
  put(json, "std", input.deviation);
  put(json, "recodes", input.size || input.packing || input.has(InputStep::yuv_to_rgb));
  return to_json(json);
}

}  // namespace

void define_for_shims(nanobind::module_& module) { module.def("scripted_input", scripted_input); }

}  // namespace edgewise::python
