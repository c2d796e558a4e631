import pytest

from bench.publish import sections
from bench.results import catalogue


@pytest.mark.parametrize("folder", catalogue.folders().values(), ids=lambda path: path.name)
def test_no_section_of_a_published_run_falls_back_to_the_plain_table(folder):
    record = catalogue.load(folder)
    assert "usual form" not in str([each.blocks[:1] for each in sections.sections(record)])
    assert sections.headlines(record)
