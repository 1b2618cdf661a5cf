from hypothesis import given
from hypothesis import strategies as st

from tests.scenarios import workloads


@given(workloads, st.integers(1, 500))
def test_a_mix_grows_steadily_with_the_batch(workload, batch):
    smaller, larger = workload.with_batch(batch), workload.with_batch(batch + 1)
    assert (smaller.batch, smaller.context) == (batch, workload.context)
    assert smaller.tokens < larger.tokens


@given(workloads)
def test_moving_to_the_present_values_changes_nothing(workload):
    assert workload.with_context(workload.context) == workload
    assert workload.with_batch(workload.batch).tokens == workload.tokens
