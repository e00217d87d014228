#pragma once

#include <edgewise/edgewise.h>

#include "device/deployed.h"

namespace edgewise::capi {

/// A program, with what the C interface says about it.
struct LoadedModel : Deployed {
  explicit LoadedModel(const auto&... source) : Deployed(source...) { describe_ports(); }

  void describe_ports();
  /// Throws an Error unless that input takes images.
  const Port& image_input(size_t index) const;

  std::vector<std::string> head_names;
  std::vector<std::string> labels;
  std::vector<ew_tensor> inputs;
  std::vector<ew_tensor> outputs;
  std::vector<ew_tensor> heads;
};

template <class T>
const T* item_or_null(const std::vector<T>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

}  // namespace edgewise::capi

struct ew_model {
  std::shared_ptr<const edgewise::capi::LoadedModel> loaded;  ///< Its contexts share it.
};
