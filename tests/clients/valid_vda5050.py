"""Checks messages against the standard's schemas, and prints each fault.

Arguments: the folder of the schemas, and a file with one [topic, message] on each line.
"""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

# The standard's own schemas for 2.0 contradict its text, so those of 2.1 serve both.
FOLDERS: dict[str, str] = {"v2": "2.1.0", "v3": "3.0.0"}


def validator_for(schemas: Path, topic: str) -> Draft202012Validator:
    _interface, major_version, _manufacturer, _serial_number, kind = topic.split("/")
    schema = json.loads((schemas / FOLDERS[major_version] / f"{kind}.schema").read_text())
    return Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)


def main(schemas: Path, messages: Path) -> None:
    validators: dict[str, Draft202012Validator] = {}
    for line in messages.read_text().splitlines():
        topic, message = json.loads(line)
        if topic not in validators:
            validators[topic] = validator_for(schemas, topic)
        for error in validators[topic].iter_errors(message):
            print(topic, error.json_path, error.message)


main(Path(sys.argv[1]), Path(sys.argv[2]))
