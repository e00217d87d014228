#include "ir/custom.h"

#include <mutex>
#include <utility>

#include "base/reflect.h"

namespace edgewise {
namespace {

class Registry {
 public:
  using Definition = std::shared_ptr<const CustomOperator>;

  static Registry& shared() {
    // Never destroyed: at exit, the code that a definition holds may be gone already.
    static auto* const registry = new Registry;
    return *registry;
  }

  Definition exchange(const std::string& op_type, Definition definition) {
    const std::lock_guard lock(mutex_);
    return std::exchange(definitions_[op_type], std::move(definition));
  }

  Definition find(std::string_view op_type) {
    const std::lock_guard lock(mutex_);
    const auto found = definitions_.find(op_type);
    return found != definitions_.end() ? found->second : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Definition, std::less<>> definitions_;
};

/// One use of a definition.
class Invocation {
 public:
  Invocation(std::string_view op_type, const CustomCall& call, std::span<const ConstView> inputs)
      : definition_(Registry::shared().find(op_type)), call_(call) {
    require(definition_ != nullptr, "it is not registered");
    size_t next = 0;
    for (const bool given : call.given) {
      inputs_.push_back(given ? std::optional(inputs[next++]) : std::nullopt);
    }
  }

  std::vector<Type> infer() const {
    std::vector<Type> types = definition_->infer(call_, inputs_);
    require(std::ssize(types) == call_.outputs, "its shape function gives ",
            counted(types.size(), "output"), ", and the node has ", call_.outputs);
    for (const Type& type : types) check_type(type);
    return types;
  }

  void run(std::span<const View> outputs) const { definition_->run(call_, inputs_, outputs); }

 private:
  Registry::Definition definition_;
  const CustomCall& call_;
  CustomInputs inputs_;
};

Error failure(std::string_view op_type, const Invalid& cause) {
  return {"operator-failed"_code, cat("the custom operator ", op_type, " fails: ", cause.what()),
          "correct its definition; if its shapes have changed, convert the model again"};
}

}  // namespace

std::optional<CustomCall> CustomCall::of(const onnx_format::FileNode& node) {
  CustomCall call{{}, static_cast<int32_t>(node.outputs.size()), node.attributes};
  for (const std::string& name : node.inputs) call.given.push_back(!name.empty());
  for (const auto& [name, value] : node.attributes) {
    if (std::holds_alternative<std::shared_ptr<const onnx_format::Body>>(value)) return {};
  }
  return call;
}

Document CustomCall::document() const {
  Document document;
  put(document, "given", given);
  put(document, "outputs", outputs);
  return document.add("attributes", onnx_format::write_attributes(attributes));
}

CustomCall CustomCall::from(const Document& document) {
  return {read_field<std::vector<bool>>(document, "given"),
          read_field<int32_t>(document, "outputs"),
          onnx_format::read_attributes(document.at("attributes"))};
}

void define_operator(const std::string& op_type, std::shared_ptr<const CustomOperator> definition) {
  Registry::shared().exchange(op_type, std::move(definition));
}

bool is_defined(std::string_view op_type) { return Registry::shared().find(op_type) != nullptr; }

std::vector<Type> infer_custom(std::string_view op_type, const CustomCall& call,
                               std::span<const ConstView> inputs) try {
  return Invocation(op_type, call, inputs).infer();
} catch (const Invalid& cause) {
  throw failure(op_type, cause);
}

void evaluate_custom(std::string_view op_type, const CustomCall& call,
                     std::span<const ConstView> inputs, int32_t index, View output) try {
  const Invocation invocation(op_type, call, inputs);
  // Asked again, because the definition need not be the one that the model was converted with.
  const std::vector<Type> types = invocation.infer();
  require(types[index] == output.type(), "it gives ", types[index].dtype, types[index].shape,
          ", and the model expects ", output.type().dtype, output.shape());
  std::vector<Tensor> others;
  others.reserve(types.size());
  std::vector<View> outputs;
  outputs.reserve(types.size());
  for (const Type& type : types) {
    outputs.push_back(std::ssize(outputs) == index ? output
                                                   : others.emplace_back(type).mutable_view());
  }
  invocation.run(outputs);
} catch (const Invalid& cause) {
  throw failure(op_type, cause);
}

}  // namespace edgewise
