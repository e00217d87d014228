import { VENDORS } from "../../report/page/commands.js";

VENDORS.set("rdk", {
  title: "RDK",
  arch: "bayes-e",
  cut({ model, format, arch, names, shapes }) {
    if (format !== "onnx") return undefined;
    const extract =
      "import json, sys, onnx.utils; onnx.utils.extract_model(sys.argv[1], sys.argv[2], *map(json.loads, sys.argv[3:]))";
    const lists = [names.inputs, names.outputs].map((list) => JSON.stringify(list));
    const check = arch.startsWith("nash")
      ? ["hb_compile", "--model", "cut.onnx", "--march", arch]
      : ["hb_mapper", "checker", "--model-type", "onnx", "--march", arch, "--model", "cut.onnx"];
    check.push(...shapes.flatMap(([name, sizes]) => ["--input-shape", name, sizes.join("x")]));
    return { commands: [["python3", "-c", extract, model, "cut.onnx", ...lists], check] };
  },
});
