"""Has Spark pipe tasks to `millrace spark-task`. application.go describes what goes over the socket."""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import Any, TextIO

from pyspark import SparkConf, SparkContext, SparkFiles, TaskContext
from pyspark.accumulators import AccumulatorParam

PROGRAM = "millrace"
FAILED = "A task of millrace failed: "  # finds its message among Spark's traces


class Appending(AccumulatorParam):  # type: ignore[misc]
    """Adds up lists. Spark's own adder would share one list among all that it starts."""

    def zero(self, value: list[Any]) -> list[Any]:
        return []

    def addInPlace(self, value: list[Any], more: list[Any]) -> list[Any]:  # noqa: N802
        value.extend(more)
        return value


def pipe(*lines: str) -> str:
    """Do one attempt at a task, on an executor. It raises, so that Spark tries again."""
    command = [SparkFiles.get(PROGRAM), "spark-task"]
    variables = {**os.environ, "GOMAXPROCS": str(TaskContext.get().cpus())}
    try:
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables
        )
    except OSError as error:
        cause = f"cannot start millrace on an executor: {error}; they need the batch node's system and processor"
        raise RuntimeError(FAILED + json.dumps(cause)) from None
    assert child.stdin and child.stdout
    with suppress(BrokenPipeError), child:  # stdin stays open, since its end tells the task to give up
        with suppress(BrokenPipeError):
            child.stdin.write("\n".join([*lines, ""]).encode())
            child.stdin.flush()
        output = child.stdout.read().decode(errors="replace").strip()
        child.wait()
    if child.returncode == 0:
        return output.rpartition("\n")[2]
    cause = output.removeprefix("millrace: ")[:2000]
    raise RuntimeError(
        FAILED + json.dumps(cause or f"a task ended with status {child.returncode}, as when it is killed")
    )


def explain(error: Exception) -> str:
    """Return a task's own message, or else what Spark says, without the traces."""
    if found := re.search(f'{FAILED}(".*")', str(error)):
        return str(json.loads(found[1]))
    cause = str(getattr(error, "java_exception", error))
    return "cannot run on Spark: " + " ".join(re.split(r"\n\s+at |\nDriver stacktrace", cause)[0].split())[:2000]


def send(link: TextIO, **report: object) -> None:
    print(json.dumps(report), file=link, flush=True)


def run_stage(spark: SparkContext, stage: Any, secret: str, common: Any, link: TextIO) -> None:
    # An accumulator brings each result as its task ends. Spark does not promise all of them, so collect has the rest.
    ended = spark.accumulator([], Appending())

    def attempt(task: tuple[int, str]) -> tuple[int, str]:
        result = task[0], pipe(secret, common.value, task[1])
        ended.add([result])
        return result

    def collect() -> Any:
        spark.setJobDescription(stage["name"])
        return spark.parallelize(list(enumerate(stage["tasks"])), len(stage["tasks"])).map(attempt).collect()

    waiting = set(range(len(stage["tasks"])))
    job, seen = ThreadPoolExecutor(1).submit(collect), 0
    while waiting:
        if wait([job], timeout=0.1).done:
            results = job.result()
        else:
            results = ended.value[seen:]
            seen += len(results)
        for number, result in results:
            if number in waiting:
                waiting.remove(number)
                send(link, task=number, result=result)
    job.result()


def listen(link: TextIO, messages: Queue[Any], folder: Path) -> None:
    """End this process, whatever it is doing, once millrace hangs up. spark-submit then ends the application."""
    with suppress(OSError, ValueError):
        for line in link:
            messages.put(json.loads(line))
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(folder: Path) -> None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(folder / "socket"))
    except ConnectionRefusedError:  # millrace was killed meanwhile
        shutil.rmtree(folder, ignore_errors=True)
        raise
    messages: Queue[Any] = Queue()
    Thread(target=listen, args=(connection.makefile(encoding="utf-8"), messages, folder), daemon=True).start()
    link, opening = connection.makefile("w"), messages.get()
    try:
        spark = SparkContext(conf=SparkConf().setAll(list(opening["conf"].items())))
        spark.addFile(str(folder / PROGRAM))
        common = spark.broadcast(opening["common"])
        while (stage := messages.get())["tasks"]:
            run_stage(spark, stage, opening["secret"], common, link)
    except Exception as error:
        send(link, error=explain(error))
        raise
    spark.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
