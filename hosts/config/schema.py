"""The inventory's JSON Schema, for editors: `python -m hosts.config.schema > hosts/inventory.schema.json`.

nicbench reads every scalar as text and then types it, while an editor's YAML parser types it
first. So wherever text goes, the schema takes a number too, and the other way round.
"""

import json
from pathlib import Path
from typing import Any

from hosts.config.inventory import InventoryFile

FILE = Path(__file__).resolve().parents[1] / "inventory.schema.json"

_TRUTHS = ("true", "false", "yes", "no", "on", "off", "y", "n", "t", "f", "1", "0")
_LOOSE: dict[str, dict[str, Any]] = {
    "string": {"type": ["string", "number", "boolean"]},
    "integer": {"type": ["integer", "string"], "pattern": "^[0-9]+$"},
    "number": {"type": ["number", "string"], "pattern": "^[0-9.]+$"},
    "boolean": {
        "type": ["boolean", "string", "integer"],
        "pattern": "^({})$".format(
            "|".join(dict.fromkeys(f(w) for w in _TRUTHS for f in (str, str.title, str.upper)))
        ),
    },
    "object": {"type": ["object"]},
    "array": {"type": ["array"]},
}


def text() -> str:
    made = InventoryFile.model_json_schema()
    definitions = {_defined(name): _loosened(each) for name, each in made.pop("$defs").items()}
    definitions["host"]["type"] = ["object", "null"]
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_loosened(made),
        "title": "nicbench inventory",
        "definitions": definitions,
    }
    return json.dumps(schema, indent=2) + "\n"


def _defined(reference: str) -> str:
    return reference.rpartition("/")[2].removesuffix("Entry").lower()


def _loosened(schema: dict[str, Any], *, may_be_empty: bool = False) -> dict[str, Any]:
    # The only unions are `X | None`. Flattened, they give editors a plain message.
    flat = schema | schema.get("anyOf", [{}])[0]
    flat = {key: value for key, value in flat.items() if key not in ("anyOf", "title")}
    if "$ref" in flat:
        return {"allOf": [{"$ref": f"#/definitions/{_defined(flat['$ref'])}"}]} | {
            key: flat[key] for key in flat if key == "description"
        }
    flat |= _LOOSE[flat["type"]]
    if may_be_empty:
        flat["type"] = [*flat["type"], "null"]
    if "properties" in flat:
        fields = flat["properties"].items()
        flat["properties"] = {name: _loosened(each, may_be_empty=True) for name, each in fields}
    for pattern, values in flat.pop("patternProperties", {}).items():
        flat |= {"propertyNames": {"pattern": pattern}, "additionalProperties": _loosened(values)}
    return flat


if __name__ == "__main__":
    print(text(), end="")
