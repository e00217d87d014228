import { VENDORS } from "../../report/page/commands.js";

VENDORS.set("rockchip", {
  title: "Rockchip",
  arch: "rk3588",
  cut({ model, format, arch, names, sizes }) {
    if (format !== "onnx") return undefined;
    // A JSON string is a Python string too.
    const values = [model, names.inputs, names.outputs].map((value) => JSON.stringify(value));
    const python =
      `rknn.config(target_platform=${JSON.stringify(arch)})\n` +
      `rknn.load_onnx(\n    model=${values[0]},\n    inputs=${values[1]},\n` +
      `    input_size_list=[${sizes.map((own) => `[${own}]`)}],\n    outputs=${values[2]},\n)`;
    return { python };
  },
});
