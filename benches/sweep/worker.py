"""A process that calls functions for the sweep. It lives on from case to case, and can be cut short."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")


def serve(calls: Connection) -> None:
    while True:
        function, arguments = calls.recv()
        try:
            calls.send((True, function(*arguments)))
        except Exception as error:  # noqa: BLE001 - each engine has errors of its own, and the caller reports them
            calls.send((False, f"{type(error).__name__}: {error}"))


class Worker:
    def __init__(self) -> None:
        self.running: tuple[BaseProcess, Connection] | None = None

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        if not self.running:
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self.running = (process, ours)
        calls = self.running[1]
        calls.send((function, arguments))
        if not calls.poll(timeout):
            self.stop()
            raise TimeoutError
        try:
            succeeded, value = calls.recv()
        except EOFError:
            self.stop()
            raise RuntimeError("the process died") from None
        if not succeeded:
            raise RuntimeError(value)
        return value

    def stop(self) -> None:
        if self.running:
            self.running[0].kill()
            self.running[0].join()
            self.running = None
