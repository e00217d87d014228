#pragma once

// What protobuf has changed in its version 22.

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/stubs/common.h>

#include <string>
#include <string_view>

namespace edgewise {

#if GOOGLE_PROTOBUF_VERSION >= 4022000
struct QuietProtobuf {};
#else
/// While it lives, protobuf does not log that a name is not UTF-8.
using QuietProtobuf = google::protobuf::LogSilencer;
#endif

/// Hears what protobuf's readers of text find wrong.
class ProtobufFaults : public google::protobuf::io::ErrorCollector {
  /// Lines and columns count from 0.
  virtual void error(int line, int column, std::string_view message) = 0;
  virtual void warning(int /*line*/, int /*column*/, std::string_view /*message*/) {}

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) final {
    error(line, column, {message.data(), message.size()});
  }
  void RecordWarning(int line, int column, absl::string_view message) final {
    warning(line, column, {message.data(), message.size()});
  }
#else
  void AddError(int line, int column, const std::string& message) final {
    error(line, column, message);
  }
  void AddWarning(int line, int column, const std::string& message) final {
    warning(line, column, message);
  }
#endif
};

}  // namespace edgewise
