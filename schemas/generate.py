"""Write the JSON Schemas beside this file, from the models. `make schemas` runs it."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from harness.results import Measurement
from harness.stores.manifest import Manifest
from harness.suite.model import with_added_keys


def schemas() -> dict[str, str]:
    """Each file's text, by its name."""
    suite = with_added_keys().model_json_schema()
    # A suite that extends another may take its subject from that one.
    suite["anyOf"] = [{"required": suite.pop("required")}, {"required": ["extends"]}]
    made = {
        "report": ("An upgrade-harness measurement.json", TypeAdapter(Measurement).json_schema()),
        "manifest": ("An upgrade-harness store's manifest.json", Manifest.model_json_schema()),
        "suite": ("An upgrade-harness suite file", suite),
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | _plain(schema) | {"title": title}, indent=2) + "\n"
        for name, (title, schema) in made.items()
    }


def _plain(schema: Any) -> Any:
    """Without pydantic's titles, which only repeat the keys."""
    if isinstance(schema, dict):
        return {key: _plain(value) for key, value in schema.items() if key != "title" or not isinstance(value, str)}
    return [_plain(each) for each in schema] if isinstance(schema, list) else schema


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
