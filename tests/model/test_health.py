import numpy as np
import pytest

from nca_viewer import NcaError, export_web
from nca_viewer.model.health import check_health
from support import make_alive_state, make_constant_model


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e5])
def test_check_health_raises_for_one_overflowed_hidden_value(moss, value):
    state = make_alive_state((4, 4))
    check_health(moss, state, 300)
    state[2, 1, 9] = value
    with pytest.raises(NcaError, match="moss overflows by step 300"):
        check_health(moss, state, 300)


def test_check_health_raises_for_a_state_with_no_alive_cell(moss):
    with pytest.raises(NcaError, match="moss dies out"):
        check_health(moss, 0.1 * make_alive_state((4, 4)) - 0.01, 300)


@pytest.mark.parametrize(
    ("channel", "amount", "expected_message"), [(9, 100, "overflows"), (3, -1, "dies out")]
)
def test_export_web_writes_nothing_for_an_unhealthy_model(
    tmp_path, channel, amount, expected_message
):
    with pytest.raises(NcaError, match=f"constant {expected_message} by step 300"):
        export_web(make_constant_model(channel, amount), tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
