/* Finds objects in one NV12 frame, as a camera gives it. */

#include <edgewise/edgewise.h>
#include <stdio.h>
#include <stdlib.h>

#include "read_file.h"

static void check(ew_status status) {
  if (status == EW_OK) return;
  const ew_error* error = ew_last_error();
  fprintf(stderr, "error[%s]: %s\n  help: %s\n", error->code, error->message, error->help);
  exit(2);
}

int main(int argc, char** argv) {
  if (argc != 5) {
    fprintf(stderr, "usage: detect MODEL.ewm FRAME.nv12 WIDTH HEIGHT\n");
    return 2;
  }
  ew_model* model = NULL;
  ew_context* context = NULL;
  check(ew_model_load(argv[1], &model));
  check(ew_context_create(model, 0, &context));

  ew_frame frame = {.format = EW_NV12};
  frame.width = (int32_t)strtol(argv[3], NULL, 10);
  frame.height = (int32_t)strtol(argv[4], NULL, 10);
  char* pixels = read_file(argv[2], &frame.size);
  frame.data = pixels;

  check(ew_set_frame(context, 0, 0, &frame));
  check(ew_predict(context));
  for (size_t i = 0; i < ew_result_count(context); ++i) {
    const ew_result* found = ew_result_at(context, i);
    printf("%s %.3f %.1f %.1f %.1f %.1f\n", found->label, found->score, found->box[0],
           found->box[1], found->box[2], found->box[3]);
  }

  free(pixels);
  ew_context_free(context);
  ew_model_free(model);
  return 0;
}
