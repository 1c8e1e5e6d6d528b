"""Files in S3-compatible storage. The address, region and keys are those of the AWS tools' usual settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from aerloom.errors import ResourceError, missing_extra

SCHEME = "s3:"  # a path keeps one slash after it


def is_remote(path: Path) -> bool:
    return len(path.parts) > 1 and path.parts[0].lower() == SCHEME


def address_of(path: Path) -> Path | str:
    """Return a path as its user wrote it."""
    return f"{SCHEME}//{'/'.join(path.parts[1:])}" if is_remote(path) else path


@dataclass(frozen=True)
class Stored:
    bucket: str
    key: str
    size: int
    tag: str  # changes with the content

    @property
    def path(self) -> Path:
        return Path(SCHEME, self.bucket, *PurePosixPath(self.key).parts)


class Buckets:
    """It connects when it is first used. So does a copy that is sent to a worker, with that one's settings."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Buckets, ()

    @cached_property
    def _client(self) -> Any:
        import boto3

        return boto3.Session().client("s3")

    def starting_with(self, path: Path, prefix: str) -> Iterator[Stored]:
        """Yield the objects of the path's bucket whose keys start so."""
        with self._explained("list", path):
            for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=path.parts[1], Prefix=prefix):
                for entry in page.get("Contents", ()):
                    yield Stored(path.parts[1], entry["Key"], entry["Size"], entry["ETag"])

    def exists(self, path: Path) -> bool:
        return any(found.key == key_of(path) for found in self.starting_with(path, key_of(path)))

    def download(self, found: Stored, target: Path) -> None:
        with self._explained("fetch", found.path):
            self._client.download_file(found.bucket, found.key, str(target))

    def upload(self, source: Path, path: Path) -> None:
        """The object appears whole or not at all."""
        with self._explained("write", path):
            self._client.upload_file(str(source), path.parts[1], key_of(path))

    def remove(self, path: Path) -> None:
        with self._explained("remove", path):
            self._client.delete_object(Bucket=path.parts[1], Key=key_of(path))

    @contextmanager
    def _explained(self, verb: str, path: Path) -> Iterator[None]:
        try:
            from boto3.exceptions import Boto3Error
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError as error:
            raise missing_extra("An s3:// address", "s3") from error
        try:
            yield
        except (Boto3Error, BotoCoreError, ClientError) as error:
            raise ResourceError(f"Cannot {verb} {address_of(path)}: {str(error).removesuffix('.')}.") from error


def key_of(path: Path) -> str:
    return "/".join(path.parts[2:])
