"""Writes docs/targets/*-limits.md from the rules that `edgewise targets` lists."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TITLES = {"hailo": "Hailo", "rdk": "RDK", "ethos-u": "Ethos-U", "rockchip": "Rockchip"}
EFFECTS = {
    "refused": "refused",
    "cpu": "falls to the CPU",
    "slow": "slow",
    "wrong": "computes wrongly",
}
HEAD = """# {title} limits

Generated from the rules by `tests/cli/target_pages.py`. [Checking](../checking.md) explains the
columns and the rewrites, and [{title}]({vendor}.md) the bundle.
"""
COLUMNS = "| Rule | What must hold | If not | Rewrites | Source | Verified |\n" + "|---" * 6 + "|\n"


def row(limit: dict[str, Any]) -> str:
    cells = [
        f"`{limit['rule']}`",
        limit["text"],
        EFFECTS[limit["effect"]],
        ", ".join(limit["rewrites"]),
        limit["source"],
        "yes" if limit["verified"] else "no",
    ]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def page(vendor: str, chips: list[dict[str, Any]]) -> str:
    """A rule that chips share stands once, under all their names."""
    owners: dict[str, list[str]] = {}
    for chip in chips:
        for limit in chip["limits"]:
            owners.setdefault(row(limit), []).append(chip["target"])
    tables: dict[str, str] = {}
    for line, names in sorted(owners.items(), key=lambda entry: -len(entry[1])):
        title = ", ".join(names)
        tables[title] = tables.get(title, COLUMNS) + line
    sections = "".join(f"\n## {title}\n\n{table}" for title, table in tables.items())
    return HEAD.format(title=TITLES[vendor], vendor=vendor) + sections


def pages(chips: list[dict[str, Any]]) -> dict[Path, str]:
    return {
        ROOT / f"docs/targets/{vendor}-limits.md": page(
            vendor, [chip for chip in chips if chip["vendor"] == vendor]
        )
        for vendor in TITLES
    }


if __name__ == "__main__":
    program = os.environ.get("EDGEWISE_PROGRAM", ROOT / "build/release/bin/edgewise")
    listing = subprocess.check_output([program, "targets", "--json"])
    for path, text in pages(json.loads(listing)["targets"]).items():
        path.write_text(text)
