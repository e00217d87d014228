// edgewise.h for C++17: objects that free themselves, and exceptions instead of statuses.

#ifndef EDGEWISE_EDGEWISE_HPP
#define EDGEWISE_EDGEWISE_HPP

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "edgewise.h"

namespace ew {

class Error : public std::runtime_error {
 public:
  Error(ew_status status, const ew_error& error)
      : std::runtime_error(error.message), status(status), code(error.code), help(error.help) {}

  ew_status status;
  std::string code;
  std::string help;
};

inline void check(ew_status status) {
  if (status != EW_OK) throw Error(status, *ew_last_error());
}

template <class T>
constexpr ew_dtype dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return EW_FLOAT32;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return EW_UINT8;
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return EW_INT8;
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return EW_INT32;
  } else {
    static_assert(std::is_same_v<T, int64_t>, "no tensor has such elements");
    return EW_INT64;
  }
}

namespace detail {

template <class Owner, class Item>
std::vector<Item> all(const Owner* owner, const Item* (*at)(const Owner*, size_t), size_t count) {
  std::vector<Item> items;
  items.reserve(count);
  for (size_t index = 0; index < count; ++index) items.push_back(*at(owner, index));
  return items;
}

}  // namespace detail

class Model {
 public:
  explicit Model(const std::string& path, ew_device device = EW_ANY_DEVICE) {
    ew_model* model = nullptr;
    check(ew_model_load_on(path.c_str(), device, &model));
    model_.reset(model, ew_model_free);
  }
  Model(const void* bytes, size_t size) {
    ew_model* model = nullptr;
    check(ew_model_load_memory(bytes, size, &model));
    model_.reset(model, ew_model_free);
  }

  const ew_model* get() const { return model_.get(); }

  std::vector<ew_tensor> inputs() const {
    return detail::all(get(), ew_model_input, ew_model_input_count(get()));
  }
  std::vector<ew_tensor> outputs() const {
    return detail::all(get(), ew_model_output, ew_model_output_count(get()));
  }
  std::vector<ew_tensor> heads() const {
    return detail::all(get(), ew_model_head, ew_model_head_count(get()));
  }

 private:
  std::shared_ptr<ew_model> model_;
};

class Context {
 public:
  explicit Context(const Model& model, int32_t threads = 1) {
    ew_context* context = nullptr;
    check(ew_context_create(model.get(), threads, &context));
    context_.reset(context);
  }

  ew_context* get() { return context_.get(); }

  /// The values are read where they are, so they must outlive the runs.
  template <class T>
  void set_input(size_t index, const T* values, size_t count) {
    check(ew_set_input(get(), index, dtype_of<T>(), values, count * sizeof(T)));
  }
  void set_frame(const ew_frame& frame, size_t index = 0, size_t item = 0) {
    check(ew_set_frame(get(), index, item, &frame));
  }
  void set_option(ew_option option, double value) { check(ew_set_option(get(), option, value)); }

  void set_classes(const std::string& classes) { check(ew_set_classes(get(), classes.c_str())); }
  void set_then(const Model& model) { check(ew_set_then(get(), model.get())); }

  void run() { check(ew_run(get())); }

  const ew_tensor& output(size_t index) {
    const ew_tensor* tensor = ew_output(get(), index);
    if (tensor == nullptr) check(EW_BAD_CALL);
    return *tensor;
  }
  template <class T>
  std::vector<T> copy_output(size_t index) {
    std::vector<T> values(output(index).size / sizeof(T));
    check(ew_copy_output(get(), index, dtype_of<T>(), values.data(), values.size() * sizeof(T)));
    return values;
  }

  // The results' pointers hold until the next call of either.
  std::vector<ew_result> predict() {
    check(ew_predict(get()));
    return results();
  }
  std::vector<ew_result> decode(const std::vector<ew_head>& heads, int32_t width = 0,
                                int32_t height = 0) {
    check(ew_decode(get(), heads.data(), heads.size(), width, height));
    return results();
  }

  /// Null past the last.
  const ew_tensor* map(size_t index = 0, size_t item = 0) {
    return ew_result_map(get(), item, index);
  }

  void open_video(const std::string& source) { check(ew_video_open(get(), source.c_str())); }
  /// Null at the end.
  const ew_video_frame* next_frame() {
    const ew_video_frame* frame = nullptr;
    check(ew_video_next(get(), &frame));
    return frame;
  }

  std::vector<ew_result> results() {
    return detail::all(get(), ew_result_at, ew_result_count(get()));
  }

 private:
  std::unique_ptr<ew_context, void (*)(ew_context*)> context_{nullptr, ew_context_free};
};

}  // namespace ew

#endif
