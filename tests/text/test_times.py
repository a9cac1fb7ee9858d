import warnings
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from pentad.text.times import read_time


@pytest.mark.parametrize("time", ["5:30", "5:30 UTC", "5:30 GMT", "14:30 KST", "0:30 -0500"])
def test_a_zone_is_read_without_changing_the_processs_warnings(time):
    with patch.object(warnings, "catch_warnings", side_effect=AssertionError):
        found = read_time(f"14 March 2026 {time}")
    assert found == datetime(2026, 3, 14, 5, 30, tzinfo=UTC)


def test_an_unknown_zone_is_refused():
    with pytest.raises(ValueError, match="XQT"):
        read_time("14 March 2026 5:30 XQT")
