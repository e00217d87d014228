/* On a board, HailoRT, hbDNN or the RKNN runtime takes this file's place. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npu.h"

static float value_for(const cJSON* picture, const char* key, size_t channel) {
  return (float)cJSON_GetArrayItem(member(picture, key), (int)channel)->valuedouble;
}

/* A chip normalizes pixels by itself. */
static void normalize(const cJSON* picture, Bytes pixels, float* planes, size_t count) {
  if (strcmp(text(picture, "format"), text(picture, "color")) != 0 || pixels.size != count) {
    fail("the simulated chip takes pixels only in the input's size, and as",
         text(picture, "color"));
  }
  const size_t channels = cJSON_GetArraySize(member(picture, "mean"));
  for (size_t at = 0; at < count; ++at) {
    const size_t c = at % channels;
    planes[c * (count / channels) + at / channels] =
        ((float)(uint8_t)pixels.data[at] - value_for(picture, "mean", c)) /
        value_for(picture, "std", c);
  }
}

static void activate(const char* activation, Bytes values) {
  if (strcmp(activation, "sigmoid") != 0) fail("the simulated chip lacks", activation);
  float* x = (float*)values.data;
  for (size_t at = 0; at < values.size / sizeof *x; ++at) x[at] = 1 / (1 + expf(-x[at]));
}

void run_on_simulated_npu(const cJSON* segment, const Bytes* inputs, const Bytes* outputs) {
  char path[256];
  snprintf(path, sizeof path, "%s.ewm", text(segment, "file"));
  ew_model* model = NULL;
  ew_context* context = NULL;
  check(ew_model_load(path, &model));
  check(ew_context_create(model, 1, &context));
  const cJSON* io = member(segment, "device_io");

  const size_t count = ew_model_input_count(model);
  float* planes[count];
  for (size_t i = 0; i < count; ++i) {
    const cJSON* described = cJSON_GetArrayItem(member(io, "inputs"), (int)i);
    const size_t size = ew_model_input(model, i)->size;
    planes[i] = malloc(size);
    if (cJSON_IsObject(member(described, "picture"))) {
      normalize(member(described, "picture"), inputs[i], planes[i], size / sizeof(float));
    } else {
      from_chip(described, (const float*)inputs[i].data, planes[i]);
    }
    check(ew_set_input(context, i, EW_FLOAT32, planes[i], size));
  }
  check(ew_run(context));
  for (size_t i = 0; i < ew_model_output_count(model); ++i) {
    const cJSON* described = cJSON_GetArrayItem(member(io, "outputs"), (int)i);
    to_chip(described, ew_output(context, i)->data, (float*)outputs[i].data);
    if (text(described, "activation")) activate(text(described, "activation"), outputs[i]);
  }

  for (size_t i = 0; i < count; ++i) free(planes[i]);
  ew_context_free(context);
  ew_model_free(model);
}
