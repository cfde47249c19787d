"""A warm interpreter that forks one confined process for each task. It never runs entry code.

Standard input is a socket that carries 32-bit words. The server sends 0 once it is ready, or 1 if
its host module fails to load. A request of 0 comes with a channel and a pipe for prints, and is
answered with the new process's id. Any other request is a process to reap, and is answered with its
wait status.
"""

from __future__ import annotations

import gc
import importlib
import io
import json
import os
import resource
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

WORD = struct.Struct("<i")
CHANNEL = 3
HOST_FAILED = 1
PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
SECCOMP_MODE_FILTER = 2


def prepare_confinement(
    task_filter: list[list[int]] | None, cpu_seconds: int
) -> Callable[[], None]:
    """Returns what a child calls to confine itself, with all that can be done beforehand done."""
    if sys.platform != "linux":
        return lambda: None
    try:
        import ctypes
    except ImportError:
        sys.exit("python3 was built without ctypes; use one that has it")

    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    steps = task_filter or []
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    server = os.getpid()

    def control(option: int, first: int, second: int = 0) -> None:
        if prctl(option, first, second, 0, 0):
            raise OSError(ctypes.get_errno(), "prctl refused to confine a task")

    def confine() -> None:
        # A fork clears the parent-death signal, and it is never sent if the parent went first.
        control(PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != server:
            os._exit(1)
        if task_filter is not None:
            if resource.getrlimit(resource.RLIMIT_CPU)[1] not in range(cpu_seconds):
                resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
            header = struct.pack("HP", len(steps), ctypes.addressof(code))
            program = ctypes.create_string_buffer(header)
            control(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))

    return confine


def run_and_exit(*steps: Callable[[], None]) -> NoReturn:
    """Runs a child to its end. Whatever happens, it never returns into the server's loop."""
    try:
        for step in steps:
            step()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def adopt_descriptors(channel: int, prints: int) -> None:
    """Leaves the child an empty input, its prints and its channel, and nothing of the server's."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(prints, 1)
    os.dup2(prints, 2)
    os.dup2(channel, CHANNEL)
    os.closerange(CHANNEL + 1, 64)


def main() -> None:
    settings = json.loads(sys.argv.pop())
    os.environ.clear()
    sys.path[:] = [os.getcwd(), *filter(None, sys.path)]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.path.append(settings["packages"])
    os.chdir(settings["entry"])
    import dethrone_host

    channel = dethrone_host.Channel(CHANNEL)
    try:
        host = importlib.import_module(settings["host"])
        getattr(host, "warm_up", lambda: None)()
    except BaseException as error:
        print(repr(error), file=sys.stderr)
        os.write(0, WORD.pack(HOST_FAILED))
        return
    confine = prepare_confinement(settings["task_filter"], settings["cpu_seconds"])
    # A collection in a child would otherwise touch, and so copy, every page of the server.
    gc.freeze()
    # Most tasks are over before they have made enough objects to be worth a collection.
    gc.set_threshold(50_000)

    # A child that cannot confine itself must stop the duel here, not look like a broken entry.
    if os.fork() == 0:
        run_and_exit(confine)
    if os.wait()[1]:
        os._exit(1)

    control = socket.socket(fileno=0)
    control.sendall(WORD.pack(0))
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, WORD.size, 2)
        if not request:
            return
        (pid,) = WORD.unpack(request)
        try:
            answer = os.waitpid(pid, 0)[1] if pid else os.fork()
        except OSError as error:
            answer = -(error.errno or 1)
        if pid == answer == 0:
            adopt_descriptors(*descriptors)
            run_and_exit(confine, lambda: dethrone_host.run(host.serve, channel))
        for descriptor in descriptors:
            os.close(descriptor)
        control.sendall(WORD.pack(answer))


if __name__ == "__main__":
    main()
