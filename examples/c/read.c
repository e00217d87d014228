/* Prints the lines of text in an image or a video. */

#include <edgewise/edgewise.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ew_status status) {
  if (status == EW_OK) return;
  const ew_error* error = ew_last_error();
  fprintf(stderr, "error[%s]: %s\n  help: %s\n", error->code, error->message, error->help);
  exit(2);
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: read DETECTOR.ewm RECOGNISER.ewm page.jpg\n");
    return 2;
  }
  ew_model* detector = NULL;
  ew_model* recogniser = NULL;
  ew_context* context = NULL;
  check(ew_model_load(argv[1], &detector));
  check(ew_model_load(argv[2], &recogniser));
  check(ew_context_create(detector, 0, &context));
  check(ew_set_then(context, recogniser));
  check(ew_video_open(context, argv[3]));

  const ew_video_frame* frame = NULL;
  for (check(ew_video_next(context, &frame)); frame; check(ew_video_next(context, &frame))) {
    for (size_t i = 0; i < ew_result_count(context); ++i) {
      const ew_result* line = ew_result_at(context, i)->then;
      if (line && line->text) puts(line->text);
    }
  }

  ew_context_free(context);
  ew_model_free(recogniser);
  ew_model_free(detector);
  return 0;
}
