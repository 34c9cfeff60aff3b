"""`TrainConfig` and each model's defaults."""

import msgspec.inspect
import numpy as np
import pytest

from nca_viewer import NcaError, TrainConfig, get_train_config, prepare_picture, train_model
from support import ASTRONAUT_PATH


def iterate_settings(config_type):
    for field in config_type.fields:
        if isinstance(field.type, msgspec.inspect.DataclassType):
            yield from iterate_settings(field.type)
        else:
            yield field


def test_train_config_has_a_description_for_every_setting():
    settings = list(iterate_settings(msgspec.inspect.type_info(TrainConfig)))
    assert len(settings) > 40
    assert all(field.type.extra_json_schema["description"].endswith(".") for field in settings)


def test_merge_with_nested_overrides_changes_only_those_and_converts_types(moss):
    config = get_train_config(moss)
    merged = config.merge(
        {"rollout_step_range": [2, 3], "optimizer": {"learning_rate": np.float32(0.5)}}
    )
    assert (merged.rollout_step_range, merged.optimizer.learning_rate) == ((2, 3), 0.5)
    assert (merged.optimizer.betas, merged.pool) == (config.optimizer.betas, config.pool)


@pytest.mark.parametrize(
    ("keywords", "expected_message"),
    [
        ({"learning_rate": 0}, "`learning_rate` cannot be 0"),
        ({"learning_rate": float("nan")}, "`learning_rate` cannot be nan"),
        ({"batch_size": 1.5}, "`batch_size` cannot be 1.5"),
        ({"iterations": 0}, "`iterations` must be between"),
        ({"iterations": 5, "minutes": 1}, "not both"),
        ({"loss": "l2"}, "`loss` must be a function"),
        ({"config": "a.toml"}, "`config` must be a TrainConfig"),
        ({"config": {"pool": {"sise": 3}}}, "unknown training setting 'sise'; choose from size"),
        ({"config": {"pool": 3}}, "`pool` cannot be 3"),
        ({"config": {"precision": "int4"}}, "`precision` cannot be 'int4'"),
        ({"config": {"rollout_step_range": (5, 4)}}, r"must be \(minimum, maximum\)"),
    ],
)
def test_train_model_with_invalid_setting_raises_and_names_it(moss, keywords, expected_message):
    with pytest.raises(NcaError, match=expected_message):
        train_model(moss, on_progress=lambda _: pytest.fail("training started"), **keywords)


def test_get_train_config_with_overrides_that_are_not_a_mapping_raises(moss):
    with pytest.raises(NcaError, match="`overrides` must be a mapping"):
        get_train_config(moss, "config.toml")


def test_get_train_config_lowers_only_a_default_learning_rate(portrait):
    photo = prepare_picture(ASTRONAUT_PATH)

    def get_learning_rate(*arguments):
        return get_train_config(*arguments).optimizer.learning_rate

    assert get_learning_rate(photo) == 0.016
    assert get_learning_rate(photo, {"minutes": 4}) == pytest.approx(0.016 / 4**0.55)
    assert get_learning_rate(portrait) == 0.0045 / 2
    assert get_learning_rate(portrait, {"minutes": 9, "optimizer": {"learning_rate": 1}}) == 1
