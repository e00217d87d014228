// libFuzzer's entry points. EDGEWISE_READER names the reader, and EDGEWISE_HELPERS its folder.

#include <cstdlib>
#include <fstream>

#include "base/files.h"
#include "base/supervisor.h"
#include "mutators.h"
#include "readers.h"

using namespace edgewise;

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  require(value != nullptr, name, " is not set; run ./dev fuzz");
  return value;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  fuzz::Random random(seed);
  const std::optional<std::string> changed =
      random() % 5 == 0 ? std::nullopt
                        : fuzz::with_a_value_changed({reinterpret_cast<char*>(data), size}, random);
  if (!changed || changed->size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  return changed->copy(reinterpret_cast<char*>(data), capacity);
}

/// Any exception but an Error is a find, since a user would see it as `internal-error`.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const fuzz::Reader reader = fuzz::reader_named(variable("EDGEWISE_READER"));
  static const Path helpers = variable("EDGEWISE_HELPERS");
  std::string bytes(reinterpret_cast<const char*>(data), size);
  fuzz::mend_checksum(bytes);
  std::ofstream(helpers / "input", std::ios::binary) << bytes;

  // Low, so that a run is short and a large allocation is a find.
  Supervisor supervisor;
  for (const char* limit :
       {"tensor-size=512K", "folding=1M", "nodes=2000", "expansion=1M", "pixels=1M"}) {
    supervisor.ceilings.set(limit);
  }
  const Supervisor::Scope scope(&supervisor);
  try {
    reader(helpers / "input", helpers);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
