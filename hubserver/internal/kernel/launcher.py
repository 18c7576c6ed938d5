"""Starts a Jupyter kernel in a sandbox or, given a file, runs that as a job."""

import contextlib
import fcntl
import json
import os
import runpy
import socket
import struct
import sys
import tempfile

PORTS = {"shell": 9101, "iopub": 9102, "stdin": 9103, "control": 9104, "hb": 9105}


def short_path(path: str) -> str:
    """Names a Unix socket within the kernel's limit on such names."""
    if len(os.fsencode(path)) <= 95:
        return path
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    os.set_inheritable(folder, True)
    return f"/proc/self/fd/{folder}/{os.path.basename(path)}"


def raise_loopback() -> None:
    """A process with a network of its own finds even that down."""
    set_flags, up = 0x8914, 0x1
    if sys.platform == "linux":
        with contextlib.suppress(OSError), socket.socket() as control:
            fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))


def write_connection_file() -> str:
    host = os.environ.pop("SANDHUB_KERNEL_HOST")
    connection = {
        "transport": "ipc" if host.startswith("/") else "tcp",
        "ip": short_path(host),
        "key": os.environ.pop("SANDHUB_KERNEL_KEY"),
        "signature_scheme": "hmac-sha256",
        **{f"{channel}_port": port for channel, port in PORTS.items()},
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
        json.dump(connection, file)
    return file.name


def run_kernel() -> None:
    connection_file = write_connection_file()
    if name := os.environ.get("KERNEL_NAME"):
        from jupyter_client.kernelspec import get_kernel_spec

        spec = get_kernel_spec(name)
        argv = [arg.replace("{connection_file}", connection_file) for arg in spec.argv]
        os.execvpe(argv[0], argv, {**os.environ, **spec.env})
    # Or a file in the working folder could stand in for one of ipykernel's modules.
    sys.path[:] = filter(None, sys.path)
    from ipykernel.kernelapp import launch_new_instance

    launch_new_instance(["-f", connection_file, "--HistoryManager.hist_file=:memory:"])


def main() -> None:
    if os.environ["SANDHUB_GATEWAY"].startswith("/"):
        raise_loopback()
    if packages := os.environ.get("SANDHUB_ENVIRONMENT"):
        import site

        site.addsitedir(packages)  # for its .pth files
        os.environ["PATH"] = f"{packages}/bin:{os.environ['PATH']}"
    if len(sys.argv) > 1:
        del sys.argv[0]
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        run_kernel()


main()
