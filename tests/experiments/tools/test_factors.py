"""One declaration of a factor gives both its column and its field in a sweep."""

from typing import Literal

import pytest

from experiments.definition import SettingsModel, expand_all
from experiments.tools.factors import Bytes, Count, describe_factors, factor
from store import yamlfile
from store.errors import UserError


class Shared:
    size: Bytes = factor("Bytes in a message.")
    accelerator: str = factor("Which one.", default="all", tunable=True)


class Factors(Shared):
    workers: Count | Literal["all"] = factor(
        "How many.", default=1, tunable=True, earlier=None, phrase="on {}", phrases={1: "alone"}
    )
    cipher: Literal["aes"] = factor("Which.", default="aes", earlier="aes", before="accelerator")


class Settings(Factors, SettingsModel):
    duration_s: int = 1


def test_the_description_follows_from_the_declarations():
    fields = describe_factors(Factors)
    columns = [("size", int), ("cipher", str), ("accelerator", str), ("workers", int)]
    assert list(fields["factors"].items()) == columns
    assert fields["phrases"] == {"workers": "on {}", "workers=1": "alone"}
    assert fields["settings"] == ("accelerator", "workers")
    assert fields["earlier"] == {"cipher": "aes", "workers": None}


def test_the_settings_follow_from_the_same_declarations():
    point = yamlfile.validate(Settings, {"size": "16 KiB"})
    levels = {"size": 16384, "accelerator": "all", "workers": 1, "cipher": "aes"}
    assert point.model_dump() == levels | {"duration_s": 1}
    assert Settings.model_fields["size"].description == "Bytes in a message."
    assert [each.accelerator for each in expand_all(point, "accelerator", "ab")] == ["a", "b"]
    assert expand_all(point, "workers", [2, 4]) == [point]


@pytest.mark.parametrize(
    ("key", "written"), [("size", "2 GiB"), ("size", "large"), ("accelerator", "a; b")]
)
def test_a_wrong_level_is_refused_as_it_was_written(key, written):
    with pytest.raises(UserError, match=f"{key}.*{written}"):
        yamlfile.validate(Settings, {"size": "1", key: written})
