/* A plug-in that defines org.example::Squash as gain * tanh(x). */

#include <edgewise/edgewise.h>
#include <math.h>
#include <string.h>

static const char* shape(void* user, const ew_node* node, ew_output_type* outputs) {
  (void)user;
  const ew_tensor* x = node->input_count == 1 ? node->inputs[0] : NULL;
  if (!x || x->dtype != EW_FLOAT32 || node->output_count != 1) return "it takes one float tensor";
  outputs[0].dtype = EW_FLOAT32;
  outputs[0].rank = x->rank;
  for (int axis = 0; axis < x->rank; ++axis) outputs[0].shape[axis] = x->shape[axis];
  return NULL;
}

static const char* run(void* user, const ew_node* node, void* const* outputs) {
  (void)user;
  float gain = 1;
  for (size_t i = 0; i < node->attribute_count; ++i) {
    const ew_attribute* attribute = &node->attributes[i];
    if (strcmp(attribute->name, "gain") == 0 && attribute->floats) gain = attribute->floats[0];
  }
  const float* x = node->inputs[0]->data;
  float* y = outputs[0];
  for (size_t i = 0; i < node->inputs[0]->size / sizeof *x; ++i) y[i] = gain * tanhf(x[i]);
  return NULL;
}

const ew_operator* ew_plugin_operators(void) {
  static const ew_operator operators[] = {{"org.example::Squash", shape, run, NULL}, {0}};
  return operators;
}
