"""Prints what the `mcap` package finds in a file, as one line of JSON.

Argument: the file's path. The output has every schema by its topic, the name of the poses' schema,
and the topic and time of each other message. It fails on a wrong checksum, and on a message or a
schema that is not JSON.
"""

import json
import sys
from typing import BinaryIO, NamedTuple

from mcap.reader import make_reader


class LoggedMessage(NamedTuple):
    """In JSON, this is an array of the two fields."""

    topic: str
    log_time_ns: int


class Summary(NamedTuple):
    messages: list[LoggedMessage]
    pose_schema: str | None
    schemas: dict[str, object]


def require_json(data: bytes) -> None:
    json.loads(data)


def summarise(file: BinaryIO) -> Summary:
    messages: list[LoggedMessage] = []
    pose_schema: str | None = None
    schemas: dict[str, object] = {}

    reader = make_reader(file, validate_crcs=True)
    for schema, channel, message in reader.iter_messages():
        require_json(message.data)
        schemas[channel.topic] = json.loads(schema.data)

        if channel.topic.endswith("/pose"):
            pose_schema = schema.name
        else:
            messages.append(LoggedMessage(channel.topic, message.log_time))

    return Summary(messages, pose_schema, schemas)


def main() -> None:
    path = sys.argv[1]
    with open(path, "rb") as file:
        summary = summarise(file)

    report = {
        "messages": summary.messages,
        "poseSchema": summary.pose_schema,
        "schemas": summary.schemas,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
