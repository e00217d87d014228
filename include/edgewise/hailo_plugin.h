/* Between libedgewise_rt and libedgewise_hailo10.so, which plugins/hailo10 builds. HailoRT 5 runs
 * models only through C++ classes, so that part is compiled against the installed headers. */

#ifndef EDGEWISE_HAILO_PLUGIN_H
#define EDGEWISE_HAILO_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Types, orders and statuses are HailoRT's numbers. */
typedef struct ew_hailo_stream {
  const char* name;
  int32_t type;
  int32_t order;
  uint32_t height, width, features;
  size_t size;
  const float* levels; /* For each scale: the zero point, the scale, the least and the most. */
  size_t scale_count;
} ew_hailo_stream;

typedef struct ew_hailo_plugin {
  int (*open)(const char* path, void** model);
  void (*close)(void* model);
  /* Null past the last. They live as long as the model. */
  const ew_hailo_stream* (*input)(void* model, size_t index);
  const ew_hailo_stream* (*output)(void* model, size_t index);
  /* In several threads at once. The buffers start on pages. */
  int (*run)(void* model, void* const* inputs, void* const* outputs, int timeout_ms);
} ew_hailo_plugin;

/* The number changes with these structures. */
__attribute__((visibility("default"))) const ew_hailo_plugin* ew_hailo_plugin_1(void);

#ifdef __cplusplus
}
#endif

#endif
