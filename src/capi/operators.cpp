#include "capi/operators.h"

#include <dlfcn.h>

#include <deque>

#include "capi/boundary.h"
#include "capi/tensors.h"
#include "ir/custom.h"

namespace edgewise::capi {
namespace {

/// An ew_node with all that it points to.
class NodeView {
 public:
  NodeView(const CustomCall& call, const CustomInputs& inputs) {
    for (const auto& entry : call.attributes) {
      std::visit([&](const auto& value) { add(entry.first.c_str(), value); }, entry.second);
    }
    for (const std::optional<ConstView>& input : inputs) {
      inputs_.push_back(
          input ? &tensors_.emplace_back(describe(nameless_, input->type(), input->data()))
                : nullptr);
    }
    node_ = {attributes_.data(), attributes_.size(), inputs_.data(), inputs_.size(),
             static_cast<size_t>(call.outputs)};
  }

  const ew_node& get() const { return node_; }

 private:
  void add(const char* name, std::span<const int64_t> values) {
    attributes_.push_back({name, nullptr, values.data(), nullptr, values.size()});
  }
  void add(const char* name, std::span<const float> values) {
    attributes_.push_back({name, nullptr, nullptr, values.data(), values.size()});
  }
  void add(const char* name, const int64_t& value) { add(name, std::span(&value, 1)); }
  void add(const char* name, const float& value) { add(name, std::span(&value, 1)); }
  void add(const char* name, const std::string& text) {
    attributes_.push_back({name, text.c_str(), nullptr, nullptr, text.size()});
  }
  void add(const char* name, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) add(name, text);
  }
  void add(const char* name, const Tensor& tensor) {
    tensor.type().dtype == DType::float32
        ? add(name, tensor.values<float>())
        : add(name, widened_.emplace_back(tensor.converted(DType::int64)).values<int64_t>());
  }
  void add(const char* /*name*/, std::monostate /*unread*/) {}
  void add(const char* /*name*/, const std::shared_ptr<const onnx_format::Body>& /*subgraph*/) {}

  ew_node node_{};
  std::string nameless_;
  std::vector<ew_attribute> attributes_;
  std::vector<Tensor> widened_;
  std::deque<ew_tensor> tensors_;
  std::vector<const ew_tensor*> inputs_;
};

void check(const char* failure) {
  if (failure != nullptr) reject(failure);
}

std::vector<Type> infer(const ew_operator& own, const CustomCall& call,
                        const CustomInputs& inputs) {
  std::vector<ew_output_type> outputs(call.outputs);
  check(own.shape(own.user, &NodeView(call, inputs).get(), outputs.data()));
  std::vector<Type> types;
  types.reserve(outputs.size());
  for (const auto& [dtype, rank, shape] : outputs) {
    require(dtype_from(dtype) && rank >= 0 && rank <= max_rank, "its shape function gives ",
            dtype_name(dtype), " and ", rank, " axes for output ", types.size());
    types.push_back({dtype_from(dtype).value(), Shape(shape, shape + rank), {}});
  }
  return types;
}

void run(const ew_operator& own, const CustomCall& call, const CustomInputs& inputs,
         std::span<const View> outputs) {
  std::vector<void*> places;
  places.reserve(outputs.size());
  for (const View& output : outputs) places.push_back(output.data());
  check(own.run(own.user, &NodeView(call, inputs).get(), places.data()));
}

bool is_whole(const ew_operator& own) {
  return own.type != nullptr && own.shape != nullptr && own.run != nullptr;
}

void define(const ew_operator& own) {
  define_operator(own.type, std::make_shared<CustomOperator>(CustomOperator{
                                std::bind_front(infer, own), std::bind_front(run, own)}));
}

}  // namespace

void load_plugin(const Path& path) {
  const auto fail = [&](std::string_view cause) {
    throw Error("plugin-invalid"_code, cat("cannot use the plug-in `", path, "`: ", cause),
                "build it for this machine as docs/custom-operators.md shows");
  };
  require_existing(path);
  // A bare name would be searched for in the system's folders.
  void* library = dlopen(absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(dlerror());
  const auto list =
      reinterpret_cast<decltype(&ew_plugin_operators)>(dlsym(library, "ew_plugin_operators"));
  const ew_operator* first = list != nullptr ? list() : nullptr;
  if (first == nullptr) return fail("it has no `ew_plugin_operators`, or that gives null");
  const ew_operator* end = first;
  for (; end->type != nullptr; ++end) {
    if (!is_whole(*end)) fail(cat(end->type, " lacks `shape` or `run`"));
  }
  std::for_each(first, end, define);
}

}  // namespace edgewise::capi

using namespace edgewise::capi;

ew_status ew_register_operator(const ew_operator* definition) {
  return guarded([&] {
    require_of_caller(is_whole(required(definition, "definition")),
                      "an operator needs its `type`, `shape` and `run`");
    define(*definition);
  });
}

ew_status ew_load_plugin(const char* path) {
  return guarded([&] { load_plugin(&required(path, "path")); });
}
