#include "capi/boundary.h"

#include "base/version.h"

namespace edgewise::capi {
namespace {

constexpr ew_error no_error{"", "", ""};
constexpr ew_error no_memory{"out-of-memory"_code.data(), "there is not enough memory",
                             "use fewer threads or a smaller model"};

thread_local Diagnostic last_diagnostic;
thread_local ew_error last_error = no_error;

ew_status status_of(std::string_view name) {
  if (name == "usage"_code || name == "recipe-unknown"_code || name == "head-not-recognised"_code) {
    return EW_BAD_CALL;
  }
  if (name == "buffer-mismatch"_code) return EW_BAD_BUFFER;
  if (name == "out-of-memory"_code) return EW_NO_MEMORY;
  const bool of_a_file = name.starts_with("file-") || name == "wrong-file-kind"_code ||
                         name == "cannot-read"_code || name == "invalid-model"_code ||
                         name == "plugin-invalid"_code || name == "limit-exceeded"_code;
  return of_a_file ? EW_BAD_FILE : EW_CANNOT_RUN;
}

}  // namespace

ew_status record_failure() noexcept try {
  last_diagnostic = current_failure().front();
  if (!last_diagnostic.nodes.empty()) {
    last_diagnostic.message += cat(" (node `", last_diagnostic.nodes.front(), "`)");
  }
  last_error = {last_diagnostic.code.c_str(), last_diagnostic.message.c_str(),
                last_diagnostic.help.c_str()};
  return status_of(last_diagnostic.code);
} catch (const std::bad_alloc&) {
  last_error = no_memory;
  return EW_NO_MEMORY;
} catch (...) {
  last_error = {"operator-failed"_code.data(), "a custom operator has thrown an exception",
                "have it return the cause instead"};
  return EW_CANNOT_RUN;
}

}  // namespace edgewise::capi

const char* ew_version(void) { return edgewise::version_number().data(); }

const ew_error* ew_last_error(void) { return &edgewise::capi::last_error; }
