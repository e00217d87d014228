/* Follows a bundle's manifest through its NPU and host segments.
 *
 * Run it in the bundle, with a raw file for each of the model's inputs: pixels where the chip takes
 * an image, and otherwise the tensor. It prints what the decoder finds, or for another kind of
 * model writes output_<i>.bin. An application would load its models once, not for each frame. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../read_file.h"
#include "npu.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): `item` is a name to declare.
#define FOR_EACH(item, list) for (const cJSON* item = (list)->child; item; item = item->next)

static const cJSON* segments;

static int count_of(const cJSON* object, const char* key) {
  return cJSON_GetArraySize(member(object, key));
}

/* The part of a tensor for one run of a segment. */
static Bytes item_of(const char* name, const cJSON* segment, int item) {
  const Bytes whole = tensor(name);
  const size_t size = whole.size / member(segment, "repeat")->valueint;
  return (Bytes){whole.data + item * size, size};
}

static void run_on_host(const cJSON* segment, int item) {
  if (!text(segment, "runtime_file")) fail("an operator is undefined in", text(segment, "file"));
  ew_model* model = NULL;
  ew_context* context = NULL;
  check(ew_model_load(text(segment, "runtime_file"), &model));
  check(ew_context_create(model, 1, &context));
  for (size_t i = 0; i < ew_model_input_count(model); ++i) {
    const ew_tensor* input = ew_model_input(model, i);
    const Bytes own = item_of(input->name, segment, item);
    check(ew_set_input(context, i, input->dtype, own.data, own.size));
  }
  check(ew_run(context));
  size_t index = 0;
  FOR_EACH(name, member(segment, "outputs")) {
    const ew_tensor* output = ew_output(context, index++);
    append(name->valuestring, output->data, output->size);
  }
  ew_context_free(context);
  ew_model_free(model);
}

static void run_on_npu(const cJSON* segment, int item, RunOnNpu run) {
  const cJSON* io = member(segment, "device_io");
  if (cJSON_IsObject(member(io, "nms"))) {
    fail("the vendor's runtime gives the boxes of", text(segment, "file"));
  }
  Bytes inputs[count_of(io, "inputs")];
  Bytes outputs[count_of(io, "outputs")];
  memset(inputs, 0, sizeof inputs);
  memset(outputs, 0, sizeof outputs);
  Bytes* next = inputs;
  FOR_EACH(described, member(io, "inputs")) {
    const char* picture = text(member(described, "picture"), "input");
    const Bytes own = item_of(picture ? picture : text(described, "name"), segment, item);
    if (!picture && own.size != size_of(described)) {
      fail("the size is wrong of", text(described, "name"));
    }
    *next = (Bytes){memcpy(malloc(own.size), own.data, own.size), own.size};
    if (!picture) to_chip(described, (const float*)own.data, (float*)next->data);
    ++next;
  }
  next = outputs;
  FOR_EACH(described, member(io, "outputs")) {
    *next++ = (Bytes){malloc(size_of(described)), size_of(described)};
  }

  run(segment, inputs, outputs);

  next = outputs;
  FOR_EACH(described, member(io, "outputs")) {
    float* values = malloc(next->size);
    from_chip(described, (const float*)next->data, values);
    append(text(described, "name"), values, next->size);
    free(values);
    free(next++->data);
  }
  for (int i = 0; i < count_of(io, "inputs"); ++i) free(inputs[i].data);
}

static int is_replaced(const cJSON* segment) {
  FOR_EACH(other, segments) {
    if (!member(other, "device_io")) continue;
    FOR_EACH(file, member(member(other, "device_io"), "replaces")) {
      if (strcmp(file->valuestring, text(segment, "file")) == 0) return 1;
    }
  }
  return 0;
}

static int is_activated(const char* name) {
  FOR_EACH(segment, segments) {
    if (!member(segment, "device_io")) continue;
    FOR_EACH(output, member(member(segment, "device_io"), "outputs")) {
      const char* activation = text(output, "activation");
      if (activation && strcmp(text(output, "name"), name) == 0) {
        return !strcmp(activation, "sigmoid");
      }
    }
  }
  return 0;
}

static void decode(const char* decoder_file) {
  ew_model* model = NULL;
  ew_context* context = NULL;
  check(ew_model_load(decoder_file, &model));
  check(ew_context_create(model, 1, &context));
  const size_t count = ew_model_head_count(model);
  ew_head heads[count];
  for (size_t i = 0; i < count; ++i) {
    const char* name = ew_model_head(model, i)->name;
    heads[i] = (ew_head){.data = tensor(name).data,
                         .size = tensor(name).size,
                         .dtype = EW_FLOAT32,
                         .after_sigmoid = is_activated(name)};
  }
  /* With the camera's width and height instead of 0 and 0, boxes are in its pixels. */
  check(ew_decode(context, heads, count, 0, 0));
  for (size_t i = 0; i < ew_result_count(context); ++i) {
    const ew_result* found = ew_result_at(context, i);
    printf("%s %.3f %.1f %.1f %.1f %.1f\n", found->label, found->score, found->box[0],
           found->box[1], found->box[2], found->box[3]);
  }
  ew_context_free(context);
  ew_model_free(model);
}

static void write_outputs(const cJSON* outputs) {
  int index = 0;
  FOR_EACH(output, outputs) {
    char path[32];
    snprintf(path, sizeof path, "output_%d.bin", index++);
    const Bytes own = tensor(text(output, "name"));
    FILE* file = fopen(path, "wb");
    if (!file || fwrite(own.data, 1, own.size, file) != own.size || fclose(file) != 0) {
      fail("cannot write", path);
    }
  }
}

int main(int argc, char** argv) {
  size_t size = 0;
  char* json = read_file("manifest.json", &size);
  cJSON* manifest = cJSON_Parse(json);
  free(json);
  segments = member(manifest, "segments");
  if (!segments || argc - 1 != count_of(manifest, "inputs")) fail("usage:", "board INPUT.bin...");
  FOR_EACH(input, member(manifest, "inputs")) {
    char* bytes = read_file(*++argv, &size);
    append(text(input, "name"), bytes, size);
    free(bytes);
  }

  FOR_EACH(segment, segments) {
    if (is_replaced(segment)) continue;
    for (int item = 0; item < member(segment, "repeat")->valueint; ++item) {
      if (strcmp(text(segment, "device"), "npu") == 0) {
        run_on_npu(segment, item, run_on_simulated_npu);
      } else {
        run_on_host(segment, item);
      }
    }
  }

  if (text(manifest, "decoder_file")) {
    decode(text(manifest, "decoder_file"));
  } else {
    write_outputs(member(manifest, "outputs"));
  }
  cJSON_Delete(manifest);
  return 0;
}
