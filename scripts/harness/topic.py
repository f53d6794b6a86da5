"""A Kafka topic as other programs see it: kcat, and librdkafka through confluent-kafka."""

import logging
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from threading import Lock
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from harness.failure import CheckError, expect, wait_until

# Seconds for which a producer outwaits a broker that is away.
PATIENCE = 180


class Topic:
    """A topic that this creates."""

    def __init__(self, broker: str, name: str, partitions: int) -> None:
        self.broker = broker
        self.name = name
        self.partitions = partitions
        # Held from a commit or abort until its markers are written. A lone Kafka 4.3.1 that is killed in
        # between may never write them, and every consumer then sees that transaction end as the next one does.
        self.ending_transaction = Lock()
        admin = AdminClient(self._settings())
        topic = NewTopic(name, partitions, 1, config={"max.message.bytes": str(64 << 20)})  # as Millrace's own have
        admin.create_topics([topic])[name].result(PATIENCE)

    def kcat(self, ndjson: Path, codec: str) -> None:
        """Write a record for each line, exactly once."""
        if not shutil.which("kcat"):
            raise CheckError("cannot find kcat: install it, as with `apt-get install kcat`")
        settings = ["enable.idempotence=true", f"message.timeout.ms={PATIENCE * 1000}", "reconnect.backoff.max.ms=500"]
        command = ["kcat", "-P", "-E", "-b", self.broker, "-t", self.name, "-z", codec, "-l", str(ndjson)]
        result = subprocess.run([*command, *(f"-X{each}" for each in settings)], capture_output=True, check=False)
        if result.returncode:
            raise CheckError(f"kcat exited with status {result.returncode}: {result.stderr[-2000:].decode()}")

    def transact(self, transactions: Iterable[tuple[list[bytes], bool]], codec: str) -> None:
        """Write each list of records in a transaction, and commit it if its flag is set, or else abort it."""
        producer = Producer(
            self._settings()
            | {"transactional.id": self.name, "transaction.timeout.ms": PATIENCE * 1000, "compression.type": codec}
        )
        producer.init_transactions(PATIENCE)
        for records, commit in transactions:
            producer.begin_transaction()
            for number, record in enumerate(records):
                producer.produce(self.name, record, partition=number % self.partitions)
            # An abort would drop what is unsent, and the aborted records must reach the log.
            expect("the number of unsent records", producer.flush(PATIENCE), 0)
            with self.ending_transaction:
                (producer.commit_transaction if commit else producer.abort_transaction)(PATIENCE)
                # A commit returns before its markers are written, and until then no consumer may see it.
                wait_until("a transaction's markers", lambda: self.ends(IsolationLevel.READ_COMMITTED) == self.ends())

    def ends(self, isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED) -> dict[int, int]:
        """Return each partition's next offset."""
        admin = AdminClient(self._settings())
        asked = {TopicPartition(self.name, number): OffsetSpec.latest() for number in range(self.partitions)}  # type: ignore[no-untyped-call]
        replies = admin.list_offsets(asked, isolation_level=isolation, request_timeout=PATIENCE)
        return {key.partition: reply.result().offset for key, reply in replies.items()}

    def committed(self, group: str) -> dict[int, int]:
        """Return a consumer group's offsets, by partition."""
        admin = AdminClient(self._settings())
        reply = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)], request_timeout=PATIENCE)
        return {
            each.partition: each.offset for each in reply[group].result().topic_partitions if each.topic == self.name
        }

    def _settings(self) -> dict[str, Any]:
        # Its log would only tell of the broker that a check has killed.
        quiet = logging.Logger("librdkafka", logging.CRITICAL)
        return {"bootstrap.servers": self.broker, "reconnect.backoff.max.ms": 500, "logger": quiet}
