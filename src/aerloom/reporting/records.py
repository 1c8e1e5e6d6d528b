"""A record is a job's result as JSON, with a `format` number."""

import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def record_text(record: Record) -> str:
    return json.dumps(record, indent=2, allow_nan=False)


def write_record(path: Path, record: Record) -> None:
    path.write_text(record_text(record) + "\n", encoding="ascii")
