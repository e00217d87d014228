"""Runs a quantized model of hb_mapper, in its own Python: MODEL INPUTS.npz OUTPUTS.npz."""

import sys

import numpy as np
from horizon_tc_ui import HB_ONNXRuntime

model, inputs, outputs = sys.argv[1:]
session = HB_ONNXRuntime(model_file=model)
results = session.run_direct(session.output_names, dict(np.load(inputs)))
np.savez(outputs, **dict(zip(session.output_names, results, strict=True)))
