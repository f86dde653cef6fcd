"""A local warehouse whose tables are in a folder of the S3 server."""

import os
import subprocess
from pathlib import Path

from seaweed import S3


class Lake:
    def __init__(self, s3: S3, folder: Path):
        self.s3, self.folder, self.url = s3, folder, s3.new_folder()
        folder.mkdir(exist_ok=True)

    def start(self, *arguments: str | Path, env: dict[str, str] | None = None) -> subprocess.Popen[str]:
        """In the arguments, `@/` stands for the folder's URL and a slash."""
        home = ["--warehouse", "warehouse", "--hiveconf", f"hive.metastore.warehouse.dir={self.url}"]
        command = [os.environ["SKEP"], *home, *(str(it).replace("@/", f"{self.url}/") for it in arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.folder, env=env or self.s3.environment(), text=True, **pipes)

    def run(self, *arguments: str | Path, env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        return finish(self.start(*arguments, env=env))

    def ok(self, *arguments: str | Path, env: dict[str, str] | None = None) -> str:
        done = self.run(*arguments, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def sql(self, script: str, env: dict[str, str] | None = None) -> list[str]:
        """The rows, with spaces for tabs."""
        return self.ok("-S", "-e", script, env=env).replace("\t", " ").splitlines()

    def refusal(self, script: str, env: dict[str, str] | None = None) -> str:
        done = self.run("-S", "-e", script, env=env)
        assert done.returncode == 1, done.stderr
        return done.stderr

    def put(self, key: str, text: str | bytes) -> None:
        self.s3.write(f"{self.url}/{key}", text.encode() if isinstance(text, str) else text)

    def objects(self, folder: str = "") -> list[str]:
        return self.s3.objects(f"{self.url}/{folder}".rstrip("/"))

    def leftovers(self) -> list[str]:
        """What must be gone once every statement has ended."""
        own = [key for key in self.objects() if "_skep/" in key and not key.endswith("_skep/sources")]
        return own + self.s3.uploads(self.url)


def finish(process: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
    try:
        stdout, stderr = process.communicate(timeout=300)
    finally:
        process.kill()
    assert "panicked" not in stderr, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
