#include "python/shims.h"

#include "base/reflect.h"
#include "formats/json.h"
#include "vendors/hailo/model_script.h"

namespace edgewise::python {

std::string scripted_input(const std::string& script, size_t index) {
  Reporter reported_by_the_verb;
  const ScriptedInput input = hailo::read_model_script(script, reported_by_the_verb).input(index);
  Document json;
  put(json, "swaps", input.swaps_channels);
  put(json, "mean", input.mean);
  put(json, "std", input.deviation);
  put(json, "recodes", input.size || input.packing || input.has(InputStep::yuv_to_rgb));
  return to_json(json);
}

}  // namespace edgewise::python
