#pragma once

#include <string_view>

/// Diagnostic codes. Scripts match on them, so a spelling never changes.
/// A test keeps docs/diagnostics.md in step with this list.
namespace edgewise::code {

// The command line and the machine.
inline constexpr std::string_view usage = "usage";
inline constexpr std::string_view out_of_memory = "out-of-memory";
inline constexpr std::string_view limit_exceeded = "limit-exceeded";
inline constexpr std::string_view internal_error = "internal-error";

// Files.
inline constexpr std::string_view file_missing = "file-missing";
inline constexpr std::string_view file_empty = "file-empty";
inline constexpr std::string_view file_damaged = "file-damaged";
inline constexpr std::string_view file_too_new = "file-too-new";
inline constexpr std::string_view wrong_file_kind = "wrong-file-kind";
inline constexpr std::string_view cannot_read = "cannot-read";
inline constexpr std::string_view cannot_write = "cannot-write";
inline constexpr std::string_view file_kept = "file-kept";

// Models.
inline constexpr std::string_view unsupported_opset = "unsupported-opset";
inline constexpr std::string_view unsupported_operator = "unsupported-operator";
inline constexpr std::string_view invalid_node = "invalid-node";
inline constexpr std::string_view invalid_model = "invalid-model";
inline constexpr std::string_view free_axes = "free-axes";
inline constexpr std::string_view batch_assumed = "batch-assumed";
inline constexpr std::string_view training_mode = "training-mode";
inline constexpr std::string_view scales_not_kept = "scales-not-kept";
inline constexpr std::string_view head_not_recognised = "head-not-recognised";
inline constexpr std::string_view softmax_added = "softmax-added";

inline constexpr std::string_view opaque_operator = "opaque-operator";
inline constexpr std::string_view data_dependent = "data-dependent";
inline constexpr std::string_view scales_kept = "scales-kept";

// Custom operators, and programs that call the library.
inline constexpr std::string_view plugin_invalid = "plugin-invalid";
inline constexpr std::string_view operator_failed = "operator-failed";
inline constexpr std::string_view buffer_mismatch = "buffer-mismatch";

// The cut.
inline constexpr std::string_view unknown_node = "unknown-node";
inline constexpr std::string_view ambiguous_node = "ambiguous-node";
inline constexpr std::string_view invalid_cut = "invalid-cut";
inline constexpr std::string_view auxiliary_dropped = "auxiliary-dropped";
inline constexpr std::string_view tail_selection = "tail-selection";
inline constexpr std::string_view decoder_mismatch = "decoder-mismatch";
inline constexpr std::string_view decoder_inferred = "decoder-inferred";
inline constexpr std::string_view anchors_missing = "anchors-missing";
inline constexpr std::string_view views_found = "views-found";
inline constexpr std::string_view no_views = "no-views";
inline constexpr std::string_view no_reference = "no-reference";

// Model zoos.
inline constexpr std::string_view zoo_precedent = "zoo-precedent";
inline constexpr std::string_view zoo_stale = "zoo-stale";
inline constexpr std::string_view zoo_invalid = "zoo-invalid";
inline constexpr std::string_view zoo_unknown_network = "zoo-unknown-network";
inline constexpr std::string_view query_invalid = "query-invalid";

// Inputs and their preprocessing.
inline constexpr std::string_view recipe_unknown = "recipe-unknown";
inline constexpr std::string_view recipe_invalid = "recipe-invalid";
inline constexpr std::string_view recipe_inferred = "recipe-inferred";
inline constexpr std::string_view recipe_defaults = "recipe-defaults";
inline constexpr std::string_view recipe_replaced = "recipe-replaced";
inline constexpr std::string_view preprocessing_in_graph = "preprocessing-in-graph";
inline constexpr std::string_view normalized_twice = "normalized-twice";
inline constexpr std::string_view class_names = "class-names";
inline constexpr std::string_view input_mismatch = "input-mismatch";
inline constexpr std::string_view input_range = "input-range";

// Calibration and quantization.
inline constexpr std::string_view no_samples = "no-samples";
inline constexpr std::string_view files_skipped = "files-skipped";
inline constexpr std::string_view few_samples = "few-samples";
inline constexpr std::string_view same_samples = "same-samples";
inline constexpr std::string_view nothing_found = "nothing-found";
inline constexpr std::string_view input_layout = "input-layout";
inline constexpr std::string_view precision_unavailable = "precision-unavailable";
inline constexpr std::string_view loss_not_met = "loss-not-met";
inline constexpr std::string_view not_finite = "not-finite";
inline constexpr std::string_view rewrite_mismatch = "rewrite-mismatch";
inline constexpr std::string_view nothing_quantized = "nothing-quantized";
inline constexpr std::string_view quantization_loss = "quantization-loss";
inline constexpr std::string_view stage_missing = "stage-missing";

// Targets.
inline constexpr std::string_view npu_refused = "npu-refused";
inline constexpr std::string_view npu_falls_to_cpu = "npu-falls-to-cpu";
inline constexpr std::string_view npu_slow = "npu-slow";
inline constexpr std::string_view npu_miscomputes = "npu-miscomputes";
inline constexpr std::string_view shared_scale = "shared-scale";
inline constexpr std::string_view scales_dropped = "scales-dropped";
inline constexpr std::string_view cannot_export = "cannot-export";
inline constexpr std::string_view bundle_incomplete = "bundle-incomplete";
inline constexpr std::string_view bundle_choice = "bundle-choice";

// Vendors' config files.
inline constexpr std::string_view config_invalid = "config-invalid";
inline constexpr std::string_view config_unused = "config-unused";
inline constexpr std::string_view config_doubtful = "config-doubtful";
inline constexpr std::string_view config_passed = "config-passed";

// Evaluation.
inline constexpr std::string_view invalid_labels = "invalid-labels";
inline constexpr std::string_view labels_unmatched = "labels-unmatched";
inline constexpr std::string_view no_metric = "no-metric";

// The report.
inline constexpr std::string_view report_written = "report-written";
inline constexpr std::string_view report_incomplete = "report-incomplete";

// Transformers, and what comes back from a board.
inline constexpr std::string_view transform_invalid = "transform-invalid";
inline constexpr std::string_view tensor_mismatch = "tensor-mismatch";
inline constexpr std::string_view tensor_inferred = "tensor-inferred";
inline constexpr std::string_view scale_missing = "scale-missing";
inline constexpr std::string_view detections_invalid = "detections-invalid";
inline constexpr std::string_view check_skipped = "check-skipped";

}  // namespace edgewise::code
