import { cutFlags, listFlag, VENDORS } from "../../report/page/commands.js";

VENDORS.set("hailo", {
  title: "Hailo",
  arch: "hailo8",
  cut({ model, format, arch, names, shapes }) {
    const parser = ["hailo", "parser", { onnx: "onnx", tflite: "tf" }[format], model];
    const stated = shapes.map(([name, own]) => `${name}=[${own}]`);
    const flags = [...listFlag("--tensor-shapes", stated), ...cutFlags(names.vendors)];
    return parser[2] && { commands: [[...parser, "--hw-arch", arch, ...flags]] };
  },
});
