/* Follows objects through a video, on whichever NPU the board has, or on its CPU. */

#include <edgewise/edgewise.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ew_status status) {
  if (status == EW_OK) return;
  const ew_error* error = ew_last_error();
  fprintf(stderr, "error[%s]: %s\n  help: %s\n", error->code, error->message, error->help);
  exit(2);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: camera BUNDLE /dev/video0\n");
    return 2;
  }
  ew_model* model = NULL;
  ew_context* context = NULL;
  check(ew_model_load(argv[1], &model));
  check(ew_context_create(model, 0, &context));
  check(ew_set_option(context, EW_TRACK, 1));
  check(ew_video_open(context, argv[2]));

  const ew_video_frame* frame = NULL;
  for (check(ew_video_next(context, &frame)); frame; check(ew_video_next(context, &frame))) {
    for (size_t i = 0; i < ew_result_count(context); ++i) {
      const ew_result* found = ew_result_at(context, i);
      printf("%s %.2f %" PRId64 " %.1f %.1f %.1f %.1f\n", found->label, frame->time, found->track,
             found->box[0], found->box[1], found->box[2], found->box[3]);
    }
  }

  ew_context_free(context);
  ew_model_free(model);
  return 0;
}
