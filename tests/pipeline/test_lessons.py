"""The labels that a reviewer's answer gives."""

import pytest

from pipeline.lessons import labels_from
from pipeline.review import Review
from tests.pipeline.deciding import EXAMPLE, policy_of


@pytest.mark.parametrize(
    ("review", "holds", "labels"),
    [
        (Review("release"), {"contact-doubt"}, {"contact_allowed": "yes"}),
        (Review("release"), {"embargo"}, {}),
        (Review("release", labels={"brand_risk": "medium"}), {"high-risk"}, {"brand_risk": "medium"}),
        (Review("block"), {"high-risk"}, {"brand_risk": "high"}),
        (Review("block"), {"otherwise"}, {}),
        (Review("assign", team="dach"), {"risk-doubt"}, {"brand_risk": "low", "owner": "strategic"}),
        (Review("assign", team="qualifying"), {"otherwise"}, {"owner": "unsized"}),
        (Review("assign", team="nordics"), {"otherwise"}, {}),
        (Review("assign", owner="dana@seller.example"), {"otherwise"}, {}),
        (Review("reject"), {"otherwise"}, {"owner": "not_sales"}),
        (Review("opt_out"), {"contact-doubt"}, {"contact_allowed": "no"}),
        (Review("separate"), {"maybe-duplicate"}, {"duplicate": "no"}),
    ],
)
def test_an_answer_labels_only_what_it_plainly_says(review, holds, labels):
    assert labels_from(review, frozenset(holds), policy_of(EXAMPLE)) == labels
