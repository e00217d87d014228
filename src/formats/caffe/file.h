#pragma once

#include <memory>

#include "formats/inputs.h"

// Caffe's two files as plain structs. Protobuf's headers stay behind this one.

namespace google::protobuf {
class Message;
}

namespace edgewise::caffe_format {

/// A message of schema.proto. A field that is not set has its default.
class Parameters {
 public:
  explicit Parameters(const google::protobuf::Message& message) : message_(&message) {}

  bool has(const std::string& field) const;
  Parameters operator[](const std::string& field) const;
  std::vector<Parameters> messages(const std::string& field) const;
  /// Of a string or an enum.
  std::vector<std::string> words(const std::string& field) const;
  std::string word(const std::string& field) const { return words(field).at(0); }
  std::vector<double> numbers(const std::string& field) const;
  std::vector<int64_t> integers(const std::string& field) const;
  int64_t integer(const std::string& field) const { return integers(field).at(0); }
  float real(const std::string& field) const { return static_cast<float>(numbers(field).at(0)); }
  bool flag(const std::string& field) const { return integer(field) != 0; }
  /// The fields that are set.
  Document document() const;

 private:
  const google::protobuf::Message* message_;
};

struct Layer {
  /// A blob that is written in place has its own name only at the end, and before that its layer's.
  SourceNode node;
  std::string stored_name;  ///< That of its weights.
  std::string type;
  Parameters parameters;
};

struct Net {
  std::shared_ptr<const google::protobuf::Message> message;
  std::vector<DeclaredInput> inputs;
  std::vector<Layer> layers;  ///< Of the test phase.
  std::vector<std::string> outputs;
};

// Both throw Invalid.
Net parse_net(std::string_view text);
/// Each layer's blobs, on one axis.
std::map<std::string, std::vector<Tensor>> parse_weights(std::string_view bytes);

}  // namespace edgewise::caffe_format
