"""Fit the extra bits of Unsloth's dynamic mixes, and score every mix against published files.

    python -m tools.llama_cpp.fit_mixes

It prints the pairs for DYNAMIC_MIXES in kvgui/domain/gguf_mixes.py, and the figures of docs/accuracy.md.
"""

from statistics import median

from msgspec.structs import replace

from kvgui.domain.gguf_mixes import DYNAMIC_MIXES, MIXES, margins_percent, with_mix
from kvgui.domain.weights import IDLE_ROLES, Role
from tests.reference.llama_cpp.published import published_files


def estimate(file, mix):
    return with_mix(file.model, mix).bytes_without(IDLE_ROLES)


def median_extra_bits(files, mix, field):
    """Size is all but linear in the extra bits, so two points give each file's own."""
    wanted = []
    for file in files:
        without, with_one = (estimate(file, replace(mix, **{field: bits})) for bits in (0, 1))
        if with_one > without:
            wanted.append((file.size_bytes - without) / (with_one - without))
    return round(median(wanted), 2) if wanted else 0


def fitted(mix, files):
    sparse = [file for file in files if Role.EXPERTS in file.model.bytes_by_role]
    dense = [file for file in files if Role.EXPERTS not in file.model.bytes_by_role]
    mix = replace(mix, dense_extra_bits=median_extra_bits(dense, mix, "dense_extra_bits"))
    return replace(mix, expert_extra_bits=median_extra_bits(sparse, mix, "expert_extra_bits"))


def report(title, estimates):
    errors = [abs(size_bytes / file.size_bytes - 1) for file, size_bytes in estimates]
    inside = 0
    for file, size_bytes in estimates:
        below, above = margins_percent(file.mix)
        inside += -below <= 100 * (file.size_bytes / size_bytes - 1) <= above
    close = sum(error <= 0.05 for error in errors)
    print(f"{title}: {len(errors)} files, {close} within 5%, {inside} in range, median {median(errors):.1%}")


def main():
    files = published_files()
    left_out = []
    for name, mix in DYNAMIC_MIXES.items():
        own = [file for file in files if file.mix == name]
        best = fitted(mix, own)
        print(f"{name} ({best.dense_extra_bits}, {best.expert_extra_bits})")
        for family in {file.model.family for file in own}:
            blind = fitted(mix, [file for file in own if file.model.family != family])
            left_out += [(file, estimate(file, blind)) for file in own if file.model.family == family]
    report("Dynamic, each family left out of its fit", left_out)
    by_rule = [file for file in files if file.mix not in DYNAMIC_MIXES]
    report("By rule", [(file, estimate(file, MIXES[file.mix])) for file in by_rule])


if __name__ == "__main__":
    main()
