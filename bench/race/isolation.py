"""Runs the functions of worker.py in another process, since a fault on the device spoils the one that caused it."""

import importlib
import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any


class Failure(Exception):
    pass


def work(seconds: int, name: str, *arguments: object) -> Any:
    signal.alarm(seconds)
    try:
        return getattr(importlib.import_module("race.worker"), name)(*arguments)
    except Exception as error:
        raise Failure(f"{type(error).__name__}: {error}".splitlines()[0]) from None
    finally:
        signal.alarm(0)


class Worker:
    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self.start()

    def start(self) -> None:
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def call(self, name: str, *arguments: object) -> Any:
        try:
            return self.pool.submit(work, self.seconds, name, *arguments).result()
        except (Failure, BrokenProcessPool) as error:
            self.pool.shutdown()
            self.start()
            raise error if isinstance(error, Failure) else Failure(f"it crashed, or took over {self.seconds} s")
