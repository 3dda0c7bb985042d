"""Templates give typed parts, and leave the text of users and hosts as it is."""

import pytest

from analysis.text import SENTENCE_BREAK, Citation, Number, Ref, Template

MACROS = """
{% macro sentence(name, count, more) %}
  {{ name }}   has {{ count | counted("card") }}
  {% if more %}, as {{ more }} shows {% endif %}.
  {{ inner(count) }}
{% endmacro %}
{% macro inner(count) %}
  {% if count > 1 %} That is {{ (count / 4) | formatted(".0%") }}. {% endif %}
{% endmacro %}
"""


@pytest.fixture
def say(tmp_path):
    (tmp_path / "macros.j2").write_text(MACROS)
    return Template(tmp_path / "macros.j2")


def test_white_space_follows_the_sentence_and_not_the_template(say):
    assert str(say.sentence("Rack", 1, None)) == "Rack has 1 card."
    assert str(say.sentence("Rack", 2, Citation("a", 3))) == (
        "Rack has 2 cards, as [3] shows. That is 50%."
    )


def test_numbers_and_links_stay_objects_through_nested_macros(say):
    text = say.sentence("SHA-256", 2000, Ref("table"))
    assert [part for part in text.parts if not isinstance(part, str)] == [
        Number("2,000"),
        Ref("table"),
        Number("50000%"),
    ]
    assert text.parts.count(SENTENCE_BREAK) == 1
    assert text.words_and_links() == [
        "SHA-256 has 2,000 cards, as ",
        Ref("table"),
        " shows. That is 50000%.",
    ]


@pytest.mark.parametrize("name", ["{{ 7*7 }}", "a  ,b. c", "<b>", "[1]", ".hidden", "[1, 2]"])
def test_a_value_is_never_read_as_anything(say, name):
    assert say.sentence(name, 1, name).parts.count(name) == 2
    assert str(say.sentence(name, 1, name)) == f"{name} has 1 card, as {name} shows."


def test_a_list_of_workloads_says_their_common_opening_once(tmp_path):
    (tmp_path / "t.j2").write_text(
        "{% macro m(names) %} {{ names | listed_briefly }} {% endmacro %}"
    )
    say = Template(tmp_path / "t.j2")
    assert str(say.m(["load with A at 1", "load with A at 2"])) == "load with A at 1 and 2"
    assert str(say.m(["load with A at 1", "load with B at 1"])) == "load with A at 1 and B at 1"
    assert (
        str(say.m(["RSA 2048 signing", "RSA 4096 signing"]))
        == "RSA 2048 signing and RSA 4096 signing"
    )
