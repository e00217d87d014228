/* The C interface of libedgewise_rt. docs/c-api.md is its manual.
 *
 * A function that returns ew_status never throws and never ends the program. After a failure,
 * ew_last_error() says why. A model never changes, so threads may share it; a context belongs to
 * one thread at a time. Structs that the library hands out may gain members at their end. */

#ifndef EDGEWISE_EDGEWISE_H
#define EDGEWISE_EDGEWISE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EW_API __attribute__((visibility("default")))
#define EW_MAX_RANK 8

EW_API const char* ew_version(void);

/* Errors */

typedef enum ew_status {
  EW_OK = 0,
  EW_BAD_CALL = 1,   /* A null pointer, an index out of range, or calls in the wrong order. */
  EW_BAD_BUFFER = 2, /* A buffer of the wrong size or type. */
  EW_BAD_FILE = 3,   /* A file that is missing, damaged, too new or of another kind. */
  EW_NO_MEMORY = 4,
  EW_CANNOT_RUN = 5 /* An operator, the NPU or a video fails, or the input's values do not fit. */
} ew_status;

typedef struct ew_error {
  const char* code; /* As `edgewise explain` takes it. */
  const char* message;
  const char* help;
} ew_error;

/* This thread's last failure, until its next one. Never null. */
EW_API const ew_error* ew_last_error(void);

/* Tensors */

typedef enum ew_dtype {
  EW_FLOAT32 = 1,
  EW_UINT8 = 2,
  EW_INT8 = 3,
  EW_INT32 = 4,
  EW_INT64 = 5,
  EW_BOOL = 6,
  EW_FLOAT16 = 7, /* Only for the heads that another runtime gives. */
  EW_UINT16 = 8,
  EW_INT16 = 9 /* Likewise. A model's int16 is EW_INT32. */
} ew_dtype;

typedef struct ew_tensor {
  const char* name;
  ew_dtype dtype;
  int32_t rank;
  int64_t shape[EW_MAX_RANK];
  int64_t strides[EW_MAX_RANK]; /* In bytes. Tensors are dense and row-major. */
  size_t size;                  /* In bytes. */
  float scale; /* An integer q stands for (q - zero_point) * scale; 0 if it stands for itself. */
  int32_t zero_point;
  int32_t varies;   /* The shape is only a bound, with -1 where none is known. */
  const void* data; /* Null in a mere description. */
} ew_tensor;

/* Models */

typedef struct ew_model ew_model;

/* Where a bundle's NPU segments run. */
typedef enum ew_device {
  EW_ANY_DEVICE = 0, /* The NPU if this machine has such a chip, and otherwise the CPU. */
  EW_NPU = 1,
  EW_CPU = 2
} ew_device;

/* Of a .ewm file, or of a bundle's folder on any device. */
EW_API ew_status ew_model_load(const char* path, ew_model** model);
EW_API ew_status ew_model_load_on(const char* path, ew_device device, ew_model** model);
/* Of a .ewm file. The bytes are not needed afterwards. */
EW_API ew_status ew_model_load_memory(const void* bytes, size_t size, ew_model** model);
/* Its contexts keep working. */
EW_API void ew_model_free(ew_model* model);

EW_API ew_device ew_model_device(const ew_model* model);
/* Of a bundle on the NPU. If the chip does not compute what it should, the error names the segment.
 */
EW_API ew_status ew_model_self_test(const ew_model* model);

/* What these return lives as long as the model, and is null for an index out of range. */
EW_API size_t ew_model_input_count(const ew_model* model);
EW_API const ew_tensor* ew_model_input(const ew_model* model, size_t index);
EW_API size_t ew_model_output_count(const ew_model* model);
EW_API const ew_tensor* ew_model_output(const ew_model* model, size_t index);
/* What ew_decode reads, for one image: the heads in NCHW, or a classifier's scores. */
EW_API size_t ew_model_head_count(const ew_model* model);
EW_API const ew_tensor* ew_model_head(const ew_model* model, size_t index);
/* 0 for a model whose results have no classes. */
EW_API size_t ew_model_class_count(const ew_model* model);
EW_API const char* ew_model_label(const ew_model* model, size_t class_index);

typedef struct ew_rectangle {
  int32_t left, top, width, height;
} ew_rectangle;

/* Where the model's preprocessing puts an image of that size in its first input. */
EW_API ew_status ew_model_place(const ew_model* model, int32_t width, int32_t height,
                                ew_rectangle* place);

/* Running */

typedef struct ew_context ew_context;

/* With 0 threads, it uses one for each fast core. */
EW_API ew_status ew_context_create(const ew_model* model, int32_t threads, ew_context** context);
EW_API void ew_context_free(ew_context* context);

/* `data` is read where it is, by every run until the input is set again. Outputs may lie in it. */
EW_API ew_status ew_set_input(ew_context* context, size_t index, ew_dtype dtype, const void* data,
                              size_t size);

typedef enum ew_format {
  EW_RGB = 1,
  EW_BGR = 2,
  EW_GRAY = 3,
  EW_RGBX = 4,
  EW_YUV444 = 5,
  EW_NV12 = 6,
  EW_YUY2 = 7,
  EW_I420 = 8
} ew_format;

/* Members that do not apply are 0. */
typedef struct ew_frame {
  ew_format format;
  int32_t width, height;
  const void* data;
  size_t size;
  int32_t row_stride; /* In bytes, where rows are padded. */
  int32_t full_range; /* YUV has luma from 0 to 255, not from 16 to 235. */
  int32_t planar;     /* RGB, BGR or YUV444 has a plane for each channel. */
  const void* chroma; /* NV12's second plane, if it does not follow the first. */
  size_t chroma_size;
  int32_t chroma_stride;
} ew_frame;

/* Resizes, converts and normalizes a frame of any size, at once, as the model states. `item` is 0
 * unless the input takes several views or a batch. */
EW_API ew_status ew_set_frame(ew_context* context, size_t index, size_t item,
                              const ew_frame* frame);

/* An input that is filled from the frame, or is a state, need not be set. A state starts as zeros,
 * and does so again after this. */
EW_API ew_status ew_reset_state(ew_context* context);

/* Computes all outputs. */
EW_API ew_status ew_run(ew_context* context);
/* With its true shape and its data, until the context is next changed or run. Null on failure. */
EW_API const ew_tensor* ew_output(ew_context* context, size_t index);
EW_API ew_status ew_copy_output(ew_context* context, size_t index, ew_dtype dtype, void* data,
                                size_t capacity);

/* Results */

typedef enum ew_option {
  EW_SCORE_THRESHOLD = 1,
  EW_IOU_THRESHOLD = 2,
  EW_MAX_RESULTS = 3, /* For each image. */
  EW_MASKS = 4,       /* 0 saves their time. */
  EW_TRACK = 5,       /* With 1, results are those of confirmed tracks. Setting it starts anew. */
  EW_YUV_STANDARD = 6 /* Of ew_set_frame: 601, which is the default, 709 or 2020. */
} ew_option;

EW_API ew_status ew_set_option(ew_context* context, ew_option option, double value);

/* Keeps only these, by name or number and with commas. Null keeps all. */
EW_API ew_status ew_set_classes(ew_context* context, const char* classes);

/* Runs a second model on the crop of each detection. Null stops that. It closes an open video. */
EW_API ew_status ew_set_then(ew_context* context, const ew_model* model);

typedef struct ew_keypoint {
  float x, y;
  float visibility; /* 1 if the model gives none. */
} ew_keypoint;

/* A detection, a class, a class's region with its share for a score, a line of text, or an
 * embedding. Positions are in the frame's pixels, or without a frame in the input's. */
typedef struct ew_result {
  int32_t item; /* Of a batch. */
  int32_t class_index;
  const char* label;
  float score;
  float box[4];             /* Left, top, right, bottom; 0 for a classifier. */
  const float* rotated_box; /* Null, or centre x and y, width, height and radians. */
  const ew_keypoint* keypoints;
  size_t keypoint_count;
  const int64_t* mask_runs; /* Column by column, the pixels outside and inside in turn. */
  size_t mask_run_count;
  int64_t track;        /* From 1 on with EW_TRACK, and otherwise 0. */
  float smooth_box[4];  /* Where the track's filter has the object. */
  const float* polygon; /* Null, or x and y of four corners, clockwise from the top left. */
  const char* text;     /* Null, or UTF-8. */
  const float* embedding;
  size_t embedding_size;
  const struct ew_result* then; /* The second model's best result in the crop, or null. */
} ew_result;

/* Runs as far as the results need, and decodes. */
EW_API ew_status ew_predict(ew_context* context);

typedef enum ew_layout { EW_NCHW = 0, EW_NHWC = 1 } ew_layout;

/* A head as another runtime gives it. Members that do not apply are 0. */
typedef struct ew_head {
  const void* data;
  size_t size;
  ew_dtype dtype;
  ew_layout layout;       /* Of a head with four axes. */
  const int64_t* strides; /* In bytes and in that order of axes, where it is padded. */
  const float* scales;    /* Integers need one, or one for each channel. */
  size_t scale_count;
  float zero_point;
  int32_t after_sigmoid; /* The chip has applied it, as `activation` in the manifest says. */
} ew_head;

/* Decodes them for an image of that size, or with 0 and 0 in the input's pixels. */
EW_API ew_status ew_decode(ew_context* context, const ew_head* heads, size_t count, int32_t width,
                           int32_t height);

/* Of the last ew_predict, ew_decode or ew_video_next, item by item and best first. */
EW_API size_t ew_result_count(const ew_context* context);
EW_API const ew_result* ew_result_at(const ew_context* context, size_t index);

/* An item's maps, as [height, width] at the frame's size: uint8 "classes" and "matte", and float32
 * "depth". Null past the last. */
EW_API const ew_tensor* ew_result_map(const ew_context* context, size_t item, size_t index);

/* The results as JSON: a list with an entry of `results` for each item. Null on failure. */
EW_API const char* ew_results_json(ew_context* context);

/* Video, through the program ffmpeg */

typedef struct ew_video_frame {
  int64_t index;
  double time;     /* In seconds from the first frame. */
  int64_t dropped; /* So far. Only a live source drops frames. */
  ew_frame pixels;
} ew_video_frame;

/* Starts the model on a file, a camera such as /dev/video0, a stream's URL, or "-" for standard
 * input, with the context's threads and options. It closes an earlier one; so does null. */
EW_API ew_status ew_video_open(ew_context* context, const char* source);
/* Waits for the next frame and its results, which hold until the next call. Null at the end. */
EW_API ew_status ew_video_next(ew_context* context, const ew_video_frame** frame);

/* Tracking of your own boxes */

typedef struct ew_tracker ew_tracker;

EW_API ew_status ew_tracker_create(ew_tracker** tracker);
EW_API void ew_tracker_free(ew_tracker* tracker);
/* Takes the next frame's boxes, each as left, top, right and bottom, with scores down to 0.1. Gives
 * each one's track, or 0 if it has no confirmed one. */
EW_API ew_status ew_tracker_update(ew_tracker* tracker, const float* boxes, const float* scores,
                                   size_t count, int64_t* tracks);

/* Custom operators */

/* A number, a list of them, a text or a tensor. Each text of a list is an attribute of that name.
 */
typedef struct ew_attribute {
  const char* name;
  const char* text;
  const int64_t* integers;
  const float* floats;
  size_t count; /* Of the integers, the floats, or the text's bytes, which may hold zeros. */
} ew_attribute;

typedef struct ew_output_type {
  ew_dtype dtype;
  int32_t rank;
  int64_t shape[EW_MAX_RANK];
} ew_output_type;

typedef struct ew_node {
  const ew_attribute* attributes;
  size_t attribute_count;
  const ew_tensor* const* inputs; /* Null for one that the node leaves out. */
  size_t input_count;
  size_t output_count;
} ew_node;

/* Both functions return null, or why they fail. They may run in several threads at once. */
typedef struct ew_operator {
  const char* type; /* `domain::Type`, or a name alone for TFLite and ONNX's default domain. */
  /* Fills in each output's type. An input has data only if that is known yet. */
  const char* (*shape)(void* user, const ew_node* node, ew_output_type* outputs);
  const char* (*run)(void* user, const ew_node* node, void* const* outputs);
  void* user;
} ew_operator;

/* For the whole process. It replaces an earlier definition. */
EW_API ew_status ew_register_operator(const ew_operator* definition);

/* Registers the operators of a shared library, which stays loaded. */
EW_API ew_status ew_load_plugin(const char* path);

/* What a plug-in defines: a list that ends with a null `type`. It links nothing of Edgewise. */
EW_API const ew_operator* ew_plugin_operators(void);

#ifdef __cplusplus
}
#endif

#endif
