"""Measure an installed vLLM release, record its answers, and list where kvgui differs.

    python -m tools.vllm.add_release /path/to/its/bin/python MODELS_DIR

MODELS_DIR is as for measure.py. Every request that was put to another release is put to this one.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.releases import RELEASES
from tests.reference.records import HERE, records
from tests.reference.vllm.compare import RELEASE_CASES, answer, figures

MEASURE = Path(__file__).with_name("measure.py")
WITHOUT_NETWORK = ("unshare", "--net", "--map-root-user")


def requests(cases):
    """One for each question. A record holds what was typed, so a release fills in its own defaults."""
    found = {}
    for case in cases:
        name = case["id"].replace(case["engine_version"], "{version}")
        found[name] = {"id": name} | {key: case[key] for key in ("model", "gpu", "settings")}
    return list(found.values())


def as_record(measured):
    typed = {
        name: value
        for name, value in measured["settings"].items()
        if value is not None and (name == "max_model_len" or name not in measured.get("defaulted", ()))
    }
    names = {key: measured[key] for key in ("id", "model", "engine_version", "gpu")}
    return names | {"settings": typed, "expect": measured["expect"]}


def as_lines(rows):
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)


def measure(python, models, wanted):
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "requests.jsonl"), Path(folder, "cases.jsonl")
        asked.write_text(as_lines(wanted), encoding="utf-8")
        answered.touch()
        subprocess.run([*WITHOUT_NETWORK, python, MEASURE, models, asked, answered], check=True)
        return [as_record(json.loads(line)) for line in answered.read_text(encoding="utf-8").splitlines()]


def differences(cases):
    for case in cases:
        got, expected = figures(case)
        if got != expected:
            mark = "marked" if answer(case).plan.doubts else "NOT MARKED"
            yield f"{case['id']}: kvgui says {got}, vLLM {expected} ({mark})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--only", default="", help="measure only the requests with this in their id")
    args = parser.parse_args()
    known = records(RELEASE_CASES)
    wanted = [request for request in requests(known) if args.only in request["id"]]
    if missing := {each["model"] for each in wanted if not (args.models / each["model"]).is_dir()}:
        sys.exit(f"{args.models} has no folder for {', '.join(sorted(missing))}.")
    new = measure(args.python, args.models, wanted)
    if not new:
        sys.exit("Nothing could be measured.")
    merged = {case["id"]: case for case in known + new}
    (HERE / RELEASE_CASES).write_text(as_lines(merged.values()), encoding="utf-8")
    if (release := ENGINES["vllm"].release_named(new[0]["engine_version"])) not in RELEASES:
        sys.exit(f"Recorded {len(new)} cases. Add {release} to RELEASES, then run the tests.")
    differing = list(differences(new))
    print(*differing, f"{len(new) - len(differing)} of {len(new)} agree; {len(wanted)} were asked.", sep="\n")


if __name__ == "__main__":
    main()
