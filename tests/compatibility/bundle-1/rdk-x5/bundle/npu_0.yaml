model_parameters:
  output_model_file_prefix: npu_0
  onnx_model: npu_0.onnx
  march: bayes-e
  working_dir: compiled
input_parameters:
  input_name: x0
  input_shape: "1x3x6x8"
  input_type_train: rgb
  input_layout_train: NCHW
  input_type_rt: nv12
  input_space_and_range: bt601_video
  norm_type: data_mean_and_scale
  mean_value: "0.0 0.0 0.0"
  scale_value: "0.003921569 0.003921569 0.003921569"
calibration_parameters:
  calibration_type: max
  max_percentile: 0.99995
  cal_data_dir: calibration/npu_0_input_0_f32
  cal_data_type: float32
compiler_parameters:
  compile_mode: latency
  optimize_level: O2
  input_source:
    x0: pyramid
