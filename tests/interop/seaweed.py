"""SeaweedFS's S3 server on loopback, with credentials that mean nothing anywhere else."""

import hashlib
import hmac
import http.client
import json
import os
import re
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pyarrow.fs

HOST = "127.0.0.1"
REGION = "us-east-1"
KEY, SECRET = "test-writer-id", "test-writer-secret"
READER_KEY, READER_SECRET = "test-reader-id", "test-reader-secret"


def without_aws() -> dict[str, str]:
    """This process's environment, but for all that could lead a client to another server."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return {name: value for name, value in kept.items() if not name.lower().endswith("_proxy")} | {"TZ": "UTC"}


@dataclass
class S3:
    port: int

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port}"

    def environment(self, **changes: str) -> dict[str, str]:
        """An environment in which skep reaches this server, and no other."""
        variables = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": REGION}
        return without_aws() | variables | {"AWS_ENDPOINT_URL": self.endpoint} | changes

    def files(self) -> pyarrow.fs.S3FileSystem:
        """Another engine's view."""
        return pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )

    def new_folder(self) -> str:
        """The URL of a folder that nothing else uses."""
        return f"s3://lake/{uuid.uuid4().hex[:12]}"

    def write(self, url: str, data: bytes) -> None:
        with self.files().open_output_stream(url.split("://")[1], compression=None) as stream:
            stream.write(data)

    def read(self, url: str) -> bytes:
        with self.files().open_input_stream(url.split("://")[1], compression=None) as stream:
            return stream.read()

    def objects(self, url: str) -> list[str]:
        """The objects below a folder, by their paths from there."""
        folder = url.split("://")[1]
        found = self.files().get_file_info(pyarrow.fs.FileSelector(folder, recursive=True, allow_not_found=True))
        return sorted(file.path.removeprefix(folder + "/") for file in found if file.is_file)

    def uploads(self, url: str) -> list[str]:
        """The keys below a folder to which an upload was begun, and neither completed nor aborted."""
        bucket, folder = url.split("://")[1].split("/", 1)
        status, listing = self.request("GET", bucket, {"prefix": folder + "/", "uploads": ""})
        assert status == 200, listing
        return re.findall("<Key>(.*?)</Key>", listing.decode())

    def request(
        self, method: str, path: str, query: dict[str, str], body: bytes = b"", **extra: str
    ) -> tuple[int, bytes]:
        """Signs and sends what pyarrow has no call for. `extra` are headers, with `_` for `-`."""
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body).hexdigest()
        headers = {"host": f"{HOST}:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": now}
        headers = dict(sorted((headers | {name.replace("_", "-"): value for name, value in extra.items()}).items()))
        path = quote(f"/{path}")
        parameters = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(query.items()))
        lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
        canonical = "\n".join([method, path, parameters, lines, ";".join(headers), digest])
        scope = f"{now[:8]}/{REGION}/s3/aws4_request"
        summary = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        signature = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), summary]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        signed = f"Credential={KEY}/{scope}, SignedHeaders={';'.join(headers)}, Signature={signature.hex()}"
        with closing(http.client.HTTPConnection(HOST, self.port)) as connection:
            headers["authorization"] = f"AWS4-HMAC-SHA256 {signed}"
            connection.request(method, f"{path}?{parameters}", body, headers)
            response = connection.getresponse()
            return response.status, response.read()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


def identity(name: str, key: str, secret: str, actions: list[str]) -> dict[str, object]:
    return {"name": name, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": actions}


@contextmanager
def serve(folder: Path) -> Iterator[S3]:
    """Runs the program `weed`, or the one in $SKEP_WEED, with a bucket called `lake`."""
    # Otherwise pyarrow's library would ask the cloud's metadata service for a region.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    users = [
        identity("writer", KEY, SECRET, ["Admin", "Read", "List", "Write"]),
        identity("reader", READER_KEY, READER_SECRET, ["Read", "List"]),
    ]
    (folder / "users.json").write_text(json.dumps({"identities": users}))
    services = [f"{name}.port{kind}" for name in ["s3", "filer", "master", "volume"] for kind in ["", ".grpc"]]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    options = ports | {
        "ip": HOST,
        "ip.bind": HOST,
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 100,
        "volume.minFreeSpace": "100MiB",
        "filer.localSocket": folder / "filer.sock",
        "s3": "true",
        "s3.config": folder / "users.json",
        "s3.localSocket": folder / "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [os.environ.get("SKEP_WEED", "weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
    # The server takes flags from variables too, and settings from the home folder.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            s3 = S3(ports["s3.port"])
            wait_for(s3, server, folder / "log")
            yield s3
        finally:
            server.kill()


def wait_for(s3: S3, server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 120
    while True:
        try:
            socket.create_connection((HOST, s3.port)).close()
            s3.files().create_dir("lake")
            return s3.write("s3://lake/ready", b"ready")
        except OSError:
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
