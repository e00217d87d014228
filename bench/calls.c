/* The C side of calls.py. It times itself, so that no cost of Python's is in its figure. */

#include <edgewise/edgewise.h>
#include <stdlib.h>
#include <time.h>

static ew_model* model;
static ew_context* context;
static void* output;

int load(const char* path) {
  if (ew_model_load(path, &model) != EW_OK) return 1;
  output = malloc(ew_model_output(model, 0)->size);
  return ew_context_create(model, 1, &context);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double timed_call(const float* input) {
  const double start = now();
  if (ew_set_input(context, 0, EW_FLOAT32, input, ew_model_input(model, 0)->size) != EW_OK ||
      ew_run(context) != EW_OK ||
      ew_copy_output(context, 0, EW_FLOAT32, output, ew_model_output(model, 0)->size) != EW_OK) {
    abort();
  }
  return now() - start;
}
