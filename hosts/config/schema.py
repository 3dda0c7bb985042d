"""The inventory's JSON Schema, for editors: `python -m hosts.config.schema > hosts/inventory.schema.json`.

nicbench reads every scalar as text and then types it, while an editor's YAML parser types it
first. So wherever text goes, the schema takes a number too, and the other way round.
"""

import json
from pathlib import Path
from typing import Any

from hosts.config.inventory import InventoryFile

FILE = Path(__file__).resolve().parents[1] / "inventory.schema.json"

_BOOLEAN_WORDS = ("true", "false", "yes", "no", "on", "off", "y", "n", "t", "f", "1", "0")
_BOOLEAN_SPELLINGS = dict.fromkeys(
    spelling for word in _BOOLEAN_WORDS for spelling in (word, word.title(), word.upper())
)
#: For each type that pydantic's schema gives, what an editor should accept in its place.
_ACCEPTED: dict[str, dict[str, Any]] = {
    "string": {"type": ["string", "number", "boolean"]},
    "integer": {"type": ["integer", "string"], "pattern": "^[0-9]+$"},
    "number": {"type": ["number", "string"], "pattern": "^[0-9.]+$"},
    "boolean": {
        "type": ["boolean", "string", "integer"],
        "pattern": f"^({'|'.join(_BOOLEAN_SPELLINGS)})$",
    },
    "object": {"type": ["object"]},
    "array": {"type": ["array"]},
}


def text() -> str:
    """Return the schema, in draft 7, as the text of its file."""
    strict = InventoryFile.model_json_schema()
    definitions = {
        _definition_name(name): _loosen(model) for name, model in strict.pop("$defs").items()
    }
    definitions["host"]["type"] = ["object", "null"]
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_loosen(strict),
        "title": "nicbench inventory",
        "definitions": definitions,
    }
    return json.dumps(schema, indent=2) + "\n"


def _definition_name(reference: str) -> str:
    """Return `host` for `#/$defs/HostEntry`, and so on."""
    return reference.rpartition("/")[2].removesuffix("Entry").lower()


def _loosen(strict: dict[str, Any], *, may_be_empty: bool = False) -> dict[str, Any]:
    """Return one part of pydantic's schema, widened to all that nicbench accepts there."""
    # The only unions are `X | None`. Flattened, they give editors a plain message.
    schema = strict | strict.get("anyOf", [{}])[0]
    schema = {key: value for key, value in schema.items() if key not in ("anyOf", "title")}
    if "$ref" in schema:
        reference = {"allOf": [{"$ref": f"#/definitions/{_definition_name(schema['$ref'])}"}]}
        if "description" in schema:
            reference["description"] = schema["description"]
        return reference
    schema |= _ACCEPTED[schema["type"]]
    if may_be_empty:
        schema["type"] = [*schema["type"], "null"]
    if "properties" in schema:
        schema["properties"] = {
            name: _loosen(field, may_be_empty=True) for name, field in schema["properties"].items()
        }
    for pattern, values in schema.pop("patternProperties", {}).items():
        schema |= {"propertyNames": {"pattern": pattern}, "additionalProperties": _loosen(values)}
    return schema


if __name__ == "__main__":
    print(text(), end="")
