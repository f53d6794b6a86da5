"""A deployment's store, as other programs see it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow
from deltalake import DeltaTable
from deltalake.fs import DeltaStorageHandler
from pyarrow import compute, parquet
from pyarrow.fs import FileSelector

from flightcheck.views import DATASET
from harness.server import STORE_PREFIX
from harness.services import BUCKET, Services

MASTER = f"master/{DATASET}"


@dataclass(frozen=True)
class Store:
    """A folder or an s3:// address, and the options that delta-rs needs for it."""

    url: str
    options: Mapping[str, str] = field(default_factory=dict)
    table: str = MASTER

    def master(self) -> DeltaTable | None:
        """Open master data, if there is any."""
        committed = any(name.endswith(".json") for name in self._master_log())
        return DeltaTable(f"{self.url}/{self.table}", storage_options=dict(self.options)) if committed else None

    def checkpoint(self) -> int:
        """Return the version of master data's newest checkpoint, or -1."""
        names = [name for name in self._master_log() if name.endswith(".checkpoint.parquet")]
        return int(max(names).split(".")[0]) if names else -1

    def parquet_files(self, folder: str) -> list[str]:
        """List all below a folder, whether or not a table or a snapshot still names them."""
        found = self._files().get_file_info_selector(FileSelector(folder, allow_not_found=True, recursive=True))
        return [each.path for each in found if each.path.endswith(".parquet")]

    def mentioning(self, text: str, paths: list[str]) -> Iterator[str]:
        """Yield the Parquet files that have the text in a string: of a row, a dictionary or a footer."""
        files = self._files()
        for path in paths:
            with files.open_input_file(path) as opened:
                if _mentions(pyarrow.BufferReader(opened.read()), text):
                    yield path

    def _master_log(self) -> list[str]:
        found = self._files().get_file_info_selector(FileSelector(f"{self.table}/_delta_log", allow_not_found=True))
        return [each.base_name for each in found]

    def _files(self) -> DeltaStorageHandler:
        return DeltaStorageHandler(self.url, dict(self.options))


def s3_store(services: Services, table: str = MASTER) -> Store:
    """Return the store of a deployment on these services."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # delta-rs has its keys, and must ask no machine for others
    options = {"AWS_ENDPOINT_URL": services.endpoint, "AWS_REGION": "us-east-1", "AWS_ALLOW_HTTP": "true"}
    return Store(f"s3://{BUCKET}/{STORE_PREFIX}", services.keys | options, table)


def _mentions(content: pyarrow.BufferReader, text: str) -> bool:
    footer = parquet.read_metadata(content)
    strings = [n for n in range(footer.num_columns) if footer.schema.column(n).logical_type.type in ("STRING", "JSON")]
    for group in range(footer.num_row_groups):
        chunks = [footer.row_group(group).column(number) for number in strings]
        if any(text in f"{bounds.min} {bounds.max}" for chunk in chunks if (bounds := chunk.statistics)):
            return True
        # Read as such, a dictionary also shows the entries that no row uses.
        coded = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page]
        file = parquet.ParquetFile(content, metadata=footer, read_dictionary=coded)
        table = file.read_row_group(group, [chunk.path_in_schema for chunk in chunks], use_threads=False)
        values = [each for column in table.columns for array in column.chunks for each in _leaves(array)]
        if any(compute.match_substring(each, text).true_count for each in values):
            return True
    return False


def _leaves(array: Any) -> list[Any]:
    """Return the flat arrays within one of any type."""
    if pyarrow.types.is_dictionary(array.type):
        return [array.dictionary]
    if pyarrow.types.is_struct(array.type):
        return [leaf for member in array.flatten() for leaf in _leaves(member)]
    return _leaves(array.values) if pyarrow.types.is_nested(array.type) else [array]
