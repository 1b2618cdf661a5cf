"""Any settings of an engine, drawn from their declarations."""

from hypothesis import strategies as st

from kvgui.domain.inputs import inputs


def _values(spec):
    if spec.choices:
        return st.sampled_from(spec.choices)
    if spec.type is float:
        return st.integers(int(spec.minimum * 100), min(int(spec.maximum * 100), 9999)).map(lambda n: n / 100)
    return {
        bool: st.booleans,
        str: lambda: st.just(""),
        int: lambda: st.integers(spec.minimum, spec.maximum),
    }[spec.type]()


def settings_of(kind, **overrides):
    return st.builds(
        kind,
        **{name: st.just(spec.default) | _values(spec) for name, spec in inputs(kind).items()} | overrides,
    )
