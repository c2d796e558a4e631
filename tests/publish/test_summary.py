from bench.publish import summary
from tests.records import make_metric, make_record


def test_a_headline_that_cannot_be_judged_is_named_and_not_passed_as_healthy():
    def run(value, spread):
        params = {"cache": "main", "direction": "read"}
        return make_record(
            [make_metric("bandwidth", value, spread, suite="topology", params=params)]
        )

    *_, verdict = summary.blocks(run(61, 0.5), run(100, 0.01))
    assert verdict.text.endswith("Inconclusive: Memory bandwidth.")
