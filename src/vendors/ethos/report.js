import { VENDORS } from "../../report/page/commands.js";

VENDORS.set("ethos-u", { title: "Ethos-U", arch: "ethos-u55" });
