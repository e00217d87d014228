#pragma once

#include <cjson/cJSON.h>
#include <edgewise/edgewise.h>

/* End the program. */
_Noreturn void fail(const char* cause, const char* name);
void check(ew_status status);

const cJSON* member(const cJSON* object, const char* key);
/* Null unless that member is a string. */
const char* text(const cJSON* object, const char* key);

typedef struct {
  char* data;
  size_t size;
} Bytes;

/* The tensors that have been computed so far, by name. */
Bytes tensor(const char* name);
/* Adds one item of a repeated segment, or all of another. */
void append(const char* name, const void* data, size_t size);

/* Of a float32 tensor as `device_io` describes it. */
size_t size_of(const cJSON* described);
/* Moves it between the order of axes of the segment's file, and the chip's. */
void to_chip(const cJSON* described, const float* from, float* to);
void from_chip(const cJSON* described, const float* from, float* to);
