"""Checks each stored event against the catalogue: catalogued_events.py CATALOGUE EVENTS"""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

catalogue = json.loads(Path(sys.argv[1]).read_text())
faults = []
for line in Path(sys.argv[2]).read_text().splitlines():
    event = json.loads(line)
    event_type = event["eventType"]
    schema = {
        **catalogue["events"][event["aggregateType"]][event_type],
        "components": catalogue["components"],
        "unevaluatedProperties": False,
    }
    data = event["payload"]["change"][event_type]
    for error in Draft202012Validator(schema).iter_errors(data):
        faults.append(f"{event_type} {error.json_path}: {error.message[:200]}")

if faults:
    sys.exit("\n".join(faults))
