"""Starts a Jupyter kernel in a sandbox or, given a file, runs that as a job."""

from __future__ import annotations

import builtins
import contextlib
import fcntl
import http.client
import json
import os
import runpy
import socket
import struct
import sys
import tempfile
import warnings
from collections.abc import Iterator
from importlib.util import find_spec

PORTS = {"shell": 9101, "iopub": 9102, "stdin": 9103, "control": 9104, "hb": 9105}


@contextlib.contextmanager
def short_path(path: str) -> Iterator[str]:
    """Names a Unix socket within the kernel's limit on such names."""
    if len(os.fsencode(path)) <= 95:
        yield path
        return
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    os.set_inheritable(folder, True)
    try:
        yield f"/proc/self/fd/{folder}/{os.path.basename(path)}"
    finally:
        os.close(folder)


def raise_loopback() -> None:
    """A process with a network of its own finds even that down."""
    set_flags, up = 0x8914, 0x1
    if sys.platform == "linux":
        with contextlib.suppress(OSError), socket.socket() as control:
            fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))


class QueryError(Exception):
    """The hub refused a query, or it failed."""


def ask_hub(path: str, body: str) -> tuple[int, bytes]:
    """Leaving, as by an interrupt, closes the connection and so cancels the work."""
    gateway = os.environ["SANDHUB_GATEWAY"]
    on_socket = gateway.startswith("/")
    hub = http.client.HTTPConnection("hub" if on_socket else gateway.split("/")[2])
    with contextlib.closing(hub):
        if on_socket:
            hub.sock = socket.socket(socket.AF_UNIX)
            with short_path(gateway) as short:
                hub.sock.connect(short)
        secret = {"Authorization": f"Bearer {os.environ['SANDHUB_SECRET']}"}
        hub.request("POST", path, body.encode(), secret)
        answer = hub.getresponse()
        return answer.status, answer.read()


def frame_from_arrow(stream: bytes) -> object:
    import pandas as pd
    import pyarrow as pa

    table = pa.ipc.open_stream(stream).read_all()
    for index, field in enumerate(table.schema):
        # A sum of integers is a decimal, which pandas would keep as objects.
        if pa.types.is_decimal(field.type) and field.type.scale == 0:
            with contextlib.suppress(pa.ArrowInvalid):
                table = table.set_column(index, field.name, table[index].cast("int64"))
    frame = table.to_pandas()
    # With a NULL among them, integers became floats, which round large ones.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    for name in table.column_names:
        if table[name].null_count and table[name].type in nullable:
            frame[name] = table.select([name]).to_pandas(types_mapper=nullable.get)
    return frame


def sql(statement: str, max_rows: int = 0) -> object:
    """Queries the warehouse. Gives a DataFrame, or without pandas a list of dicts."""
    as_arrow = bool(find_spec("pandas") and find_spec("pyarrow"))
    query = {
        "sql": statement,
        "maxRows": int(max_rows or 0),
        "format": "arrow" if as_arrow else "json",
    }
    sys.stdout.flush()  # to come before the query's record
    status, body = ask_hub("/hub/api/query", json.dumps(query, ensure_ascii=False))
    if status != 200:
        known = body.startswith(b"{")
        raise QueryError(json.loads(body)["message"] if known else f"{status} {body!r}")
    result = json.loads(body[body.rfind(b"\n") :] if as_arrow else body)
    if result["error"]:
        raise QueryError(result["error"])
    if result["truncated"]:
        warnings.warn(f"The result was cut at {result['rowCount']} rows.", stacklevel=2)
    if as_arrow:
        return frame_from_arrow(body)
    names = [column["name"] for column in result["columns"]]
    if not find_spec("pandas"):
        return [
            {name: row[i] for i, name in enumerate(names)} for row in result["rows"]
        ]
    import pandas as pd

    return pd.DataFrame(result["rows"], columns=names)


def write_connection_file(host: str) -> str:
    connection = {
        "transport": "ipc" if host.startswith("/") else "tcp",
        "ip": host,
        "key": os.environ.pop("SANDHUB_KERNEL_KEY"),
        "signature_scheme": "hmac-sha256",
        **{f"{channel}_port": port for channel, port in PORTS.items()},
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
        json.dump(connection, file)
    return file.name


def run_kernel(host: str) -> None:
    connection_file = write_connection_file(host)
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
    vars(builtins).update(sql=sql, QueryError=QueryError)
    if len(sys.argv) > 1:
        del sys.argv[0]
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        with short_path(os.environ.pop("SANDHUB_KERNEL_HOST")) as host:
            run_kernel(host)


main()
