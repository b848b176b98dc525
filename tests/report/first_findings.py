"""Compares the first finding of a report over bursts with that of a full trace."""

import pytest

# Of the loop's time. A finding that saves less may not lead, and two that are this close may swap.
MARGIN = 0.04


def leading(document):
    """What each leading finding of the loop advises and where, with the share that this saves."""
    return [((finding["rule"], finding["sites"][0]["label"], finding["fixes"][0]["fix"]),
             (finding["fixes"][0]["saving_ns"] or finding["fixes"][0]["up_to_ns"] or 0)
             / finding["phase_baseline_ns"])
            for finding in document["findings"] if finding["headline"] and not finding["startup"]]


def assert_same_first_finding(full, over_bursts):
    expected, found = leading(full), leading(over_bursts)
    if not expected:
        assert all(share < MARGIN for _, share in found), found
    elif expected[0][1] > 3 * MARGIN or not expected[0][1]:
        alike = [advice for advice, share in expected if share >= expected[0][1] - MARGIN]
        assert found and found[0][0] in alike, (found, expected)
        assert found[0][1] == pytest.approx(expected[0][1], abs=0.15), (found, expected)
