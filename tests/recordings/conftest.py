import json
import subprocess

import harness
import pytest

pytest.register_assert_rewrite("recordings.c2c")


class Reader:
    """Runs `linewatch report` on bytes, a recording or a path."""

    def __init__(self, folder):
        self.folder = folder

    def save(self, recording):
        if not isinstance(recording, bytes) and not hasattr(recording, "records"):
            return recording
        path = self.folder / "perf.data"
        path.write_bytes(recording if isinstance(recording, bytes) else recording.file())
        return path

    def run(self, recording, *options, piped=False):
        path = self.save(recording)
        result = subprocess.run(
            harness.argv(harness.LINEWATCH, "report", "-" if piped else path, *options),
            input=path.read_bytes() if piped else b"",
            capture_output=True,
            env={"HOME": self.folder},
            timeout=60,
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        return result

    def __call__(self, recording, *options, piped=False):
        result = self.run(recording, "--format", "json", *options, piped=piped)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, recording, *options, status=1):
        result = self.run(recording, *options)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        return result.stderr


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)
