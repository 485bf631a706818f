import math

import pytest

from swarmclust.engines.descent import Progress, Stopping, descend

GAINS = [math.inf, 0.1, 0.01, 0.001, 0.0]


@pytest.mark.parametrize(
    ("stopping", "urgent", "last"),
    [
        (Stopping(9, 0.0), 0, 4),
        (Stopping(9, 0.01), 0, 2),
        (Stopping(9, 1e9), 0, 1),
        (Stopping(3, 0.0), 0, 3),
        (Stopping(0, 0.0), 9, 0),
        (Stopping(9, 0.0, -math.inf), 0, 0),
        (Stopping(9, 0.0, -math.inf), 2, 2),
    ],
)
def test_a_descent_takes_no_step_that_its_rule_forbids(stopping, urgent, last):
    steps = (Progress(done, gain, done < urgent) for done, gain in enumerate(GAINS))
    assert list(descend(steps, stopping)) == list(range(last + 1))
    assert len(list(steps)) == len(GAINS) - 1 - last
