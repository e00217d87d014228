#include "tensors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_tensors = 256 };
static const char* names[most_tensors];
static Bytes contents[most_tensors];

_Noreturn void fail(const char* cause, const char* name) {
  fprintf(stderr, "board: %s %s\n", cause, name);
  exit(2);
}

void check(ew_status status) {
  if (status != EW_OK) fail("Edgewise says:", ew_last_error()->message);
}

const cJSON* member(const cJSON* object, const char* key) {
  return cJSON_GetObjectItemCaseSensitive(object, key);
}

const char* text(const cJSON* object, const char* key) {
  return cJSON_GetStringValue(member(object, key));
}

static Bytes* place_of(const char* name) {
  int index = 0;
  while (index < most_tensors && names[index] && strcmp(names[index], name) != 0) ++index;
  if (index == most_tensors) fail("there are too many tensors before", name);
  if (!names[index]) names[index] = name;
  return &contents[index];
}

Bytes tensor(const char* name) {
  const Bytes* found = place_of(name);
  if (!found->data) fail("nothing has given the tensor", name);
  return *found;
}

void append(const char* name, const void* data, size_t size) {
  Bytes* own = place_of(name);
  char* grown = realloc(own->data, own->size + size);
  if (!grown) fail("there is no memory for", name);
  memcpy(grown + own->size, data, size);
  *own = (Bytes){grown, own->size + size};
}

size_t size_of(const cJSON* described) {
  if (strcmp(text(described, "dtype"), "float32") != 0) {
    fail("this example passes only pixels and floats, unlike", text(described, "name"));
  }
  size_t size = sizeof(float);
  for (const cJSON* axis = member(described, "shape")->child; axis; axis = axis->next) {
    size *= axis->valueint;
  }
  return size;
}

static int is_nhwc(const cJSON* described, const char* key) {
  const char* layout = text(described, key);
  return layout && strcmp(layout, "nhwc") == 0;
}

/* 1 if the chip keeps the file's order of axes. */
static size_t last_channels(const cJSON* described) {
  const int is_turned = is_nhwc(described, "layout") && !is_nhwc(described, "file_layout");
  return is_turned ? cJSON_GetArrayItem(member(described, "shape"), 3)->valueint : 1;
}

static void transpose(const float* from, float* to, size_t rows, size_t columns) {
  for (size_t at = 0; at < rows * columns; ++at) to[at % columns * rows + at / columns] = from[at];
}

void to_chip(const cJSON* described, const float* from, float* to) {
  const size_t channels = last_channels(described);
  transpose(from, to, channels, size_of(described) / sizeof(float) / channels);
}

void from_chip(const cJSON* described, const float* from, float* to) {
  const size_t channels = last_channels(described);
  transpose(from, to, size_of(described) / sizeof(float) / channels, channels);
}
