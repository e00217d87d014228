#include "drivers/library.h"

#include <dlfcn.h>
#include <link.h>

namespace edgewise {

Library::Library(std::initializer_list<const char*> names, std::string remedy)
    : remedy_(std::move(remedy)) {
  for (const char* name : names) {
    // Some expect the symbols of those that were opened before.
    handle_ = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
    if (handle_ != nullptr) return;
    const std::string cause = dlerror();
    if (failure_.empty()) failure_ = cause;
  }
}

void Library::require_open() const {
  if (handle_ != nullptr) return;
  throw Error("device-missing"_code, cat("the NPU's library cannot be loaded: ", failure_),
              cat(remedy_, "; --device cpu needs none"));
}

void* Library::find(const char* name) const {
  return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

void* Library::required(const char* name) const {
  require_open();
  if (void* symbol = find(name)) return symbol;
  throw Error("device-version"_code,
              cat("`", path(), "` lacks `", name, "`, so it is too old or for another chip"),
              remedy_);
}

Path Library::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace edgewise
