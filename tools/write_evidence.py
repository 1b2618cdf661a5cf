"""Write resources/evidence: the features of the records that kvgui agrees with.

python -m tools.write_evidence
"""

import json
from collections import defaultdict
from functools import partial
from itertools import pairwise

from kvgui.engines.evidence import FOLDER, PARAMETER_COUNTS, Aspect, store_kinds
from kvgui.engines.vllm.releases import RELEASES
from tests.reference.llama_cpp import compare as llama_cpp
from tests.reference.mlx import compare as mlx
from tests.reference.sglang import compare as sglang
from tests.reference.transformers import compare as transformers
from tests.reference.vllm import compare as vllm

OUTCOMES = {
    "transformers": transformers.outcomes,
    "vllm": vllm.outcomes,
    "llama_cpp": llama_cpp.outcomes,
    "mlx": mlx.outcomes,
    **{f"sglang_{release}": partial(sglang.outcomes, release) for release in sglang.CASES},
}


def vouching(outcomes):
    """The plans that agree with a measured size.

    A refusal vouches for no size. A miss that the plan warns of counts for nothing, and one that it does not
    warn of withdraws its whole family.
    """
    withdrawn = {each.plan.model.family for each in outcomes if not each.agrees and not each.plan.doubts}
    return [
        each.plan
        for each in outcomes
        if each.agrees and not each.refused and each.plan.model.family not in withdrawn
    ]


def covered(plans):
    """For each aspect and value, the kinds of store that it was measured with."""
    found = defaultdict(lambda: defaultdict(set))
    for plan in plans:
        kinds = {kind.key for kind in store_kinds(plan.model)}
        for feature in plan.features():
            found[feature.aspect][feature.value] |= kinds
    return found


def between_measured(kinds_by_release, releases):
    """Dated rules carry a kind of store to the releases between two that agree on it."""
    found = {release: set(kinds) for release, kinds in kinds_by_release.items()}
    measured = [index for index, release in enumerate(releases) if release in kinds_by_release]
    for earlier, later in pairwise(measured):
        for release in releases[earlier + 1 : later]:
            found[release] = found[releases[earlier]] & found[releases[later]]
    return found


def for_formula(outcomes):
    """Transformers decides for the families that it has, and vLLM for the rest."""
    decided = {each.plan.model.family for each in outcomes["transformers"]}
    others = [each for each in outcomes["vllm"] if each.plan.model.family not in decided]
    return {Aspect.FAMILY: covered(vouching(outcomes["transformers"] + others))[Aspect.FAMILY]}


def counted_families():
    results = list(transformers.parameter_results())
    return sorted({family for family, _ in results} - {family for family, agrees in results if not agrees})


def as_text(table):
    """A line for each feature, so that a change reads well."""
    sections = []
    for aspect, values in sorted(table.items()):
        lines = (f"    {json.dumps(value)}: {json.dumps(sorted(values[value]))}" for value in sorted(values))
        sections.append(f'  "{aspect}": {{\n' + ",\n".join(lines) + "\n  }")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def files():
    outcomes = {name: list(read()) for name, read in OUTCOMES.items()}
    tables = {name: covered(vouching(found)) for name, found in outcomes.items()}
    tables["vllm"][Aspect.RELEASE] = between_measured(tables["vllm"][Aspect.RELEASE], RELEASES)
    tables["formula"] = for_formula(outcomes)
    texts = {FOLDER / f"{name}.json": as_text(table) for name, table in tables.items()}
    return texts | {PARAMETER_COUNTS: json.dumps(counted_families(), indent=2) + "\n"}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
