"""Prints what the `mcap` package finds in a file: each message's topic and time, and the schema of the poses."""

import json
import sys

from mcap.reader import make_reader

messages: list[tuple[str, int]] = []
pose_schema: str | None = None
with open(sys.argv[1], "rb") as file:
    for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
        json.loads(message.data)
        json.loads(schema.data)
        if channel.topic.endswith("/pose"):
            pose_schema = schema.name
        else:
            messages.append((channel.topic, message.log_time))
print(json.dumps({"messages": messages, "poseSchema": pose_schema}))
