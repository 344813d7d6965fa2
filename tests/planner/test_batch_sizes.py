import pytest

from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.targets.contract import Contract
from ghostlab_planner.driver import batches
from ghostlab_planner.driver.assignments import Assignment


@pytest.mark.parametrize(
    ("tools", "cases", "lengths"),
    [(3, 1, [1]), (3, 501, [501]), (3, 1001, [501, 500]), (1000, 2001, [1001, 1000]), (6000, 7500, [2500] * 3)],
)
def test_batches_are_even_and_grow_with_the_tools_up_to_a_limit(tools, cases, lengths):
    contract = Contract(target_id="shop", tools=[{"name": f"tool{number}"} for number in range(tools)])
    assignments = [Assignment(CaseRef(case=f"case{number}"), "protocol", b"") for number in range(cases)]

    made = list(batches._batches(assignments, batches.size_for(contract)))

    assert list(map(len, made)) == lengths
    assert [assignment for batch in made for assignment in batch] == assignments
