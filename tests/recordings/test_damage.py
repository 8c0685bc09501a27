"""Files that are cut short, corrupt or hostile."""

import random
import struct

import pytest
import zstandard
from recordings.scenes import fight
from recordings.writer import NOT_MEMORY, Event, Recording, Sample


@pytest.fixture
def recording():
    return Recording().start().samples(fight())


def offset_of(recording, index):
    return len(recording.frame(0)[0]) + len(b"".join(recording.records[:index]))


def patched(data, at, form, value):
    return data[:at] + struct.pack(form, value) + data[at + struct.calcsize(form) :]


@pytest.mark.parametrize("more", [0, 3, 8, 40])
def test_truncated_file_gives_what_it_holds(read, recording, more):
    data = recording.file()[: offset_of(recording, -10) + more]
    assert "warning" in read.run(data).stderr
    report = read(data)
    assert report["totals"]["samples"] == 30 and "truncated" in report["notes"][0]
    assert report["lines"][0]["verdict"] == "false_sharing"


def test_truncated_pipe_and_features(read, recording):
    for data, samples in (recording.pipe()[:-5], 39), (recording.file()[:-300], 40):
        report = read(data, piped=True)
        assert report["totals"]["samples"] == samples and "truncated" in report["notes"][0]


@pytest.mark.parametrize("tail", [b"", b"\x09\0\0\0\2\0\x48\0\1", bytes(4096), b"\xff" * 64], ids=len)
def test_killed_perf(read, recording, tail):
    report = read(recording.frame(0)[0] + b"".join(recording.records) + tail)
    assert report["totals"]["samples"] == 40 and "killed" in report["notes"][0]


@pytest.mark.parametrize(
    "at, form, value", [(6, "H", 0), (6, "H", 16), (6, "H", 60000), (0, "I", 0xDEADBEEF)]
)
def test_corrupt_record_names_its_offset(read, recording, at, form, value):
    start = offset_of(recording, 20)
    assert f"offset {start} " in read.error(patched(recording.file(), start + at, form, value))


@pytest.mark.parametrize("at", [8, 16, 24, 32, 40, 256])
def test_huge_sizes_in_the_header(read, recording, at):
    assert "corrupt at offset" in read.error(patched(recording.file(), at, "Q", 1 << 60))


def test_corrupt_compressed_data(read, recording):
    recording.records = [recording.record(81, b"no zstd!")]
    assert f"offset {offset_of(recording, 0)} " in read.error(recording)


def test_endless_decompression_is_refused(read, recording):
    stream = zstandard.ZstdCompressor().compressobj()
    piece = recording.record(68, b"") * (1 << 20)
    for _ in range(8):
        packed = stream.compress(piece) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        recording.records.append(recording.record(81, packed))
    assert "grow more than" in read.error(recording)


def test_what_is_no_recording(read, tmp_path):
    assert "perf c2c record" in read.error(b"")
    assert "unpacked" in read.error(b"\x1f\x8b\x08\0 and so on")
    assert "inside its header" in read.error(b"PERFILE2\x68\0\0\0\0\0\0\0")
    assert "No such file" in read.error(tmp_path / "absent")
    assert "--threads" in read.error(tmp_path)


def test_no_memory_samples(read):
    cycles = Recording([Event("cycles", 0, type=0)]).start()
    message = read.error(cycles.samples([Sample(9, 0, NOT_MEMORY), Sample(9, 64, NOT_MEMORY)]))
    assert "has 2 samples, and no memory samples" in message and "perf mem record" in message
    assert "took none" in read.error(Recording().start())


def test_lost_samples_count_once(read, recording):
    recording.add(2, struct.pack("QQ", 1, 7), 2000)
    recording.add(13, struct.pack("Q", 3), 2001)
    # Since 6.1, perf ends a file with the kernel's own count of the first kind.
    recording.add(13, struct.pack("Q", 7), 0)
    recording.add(5, struct.pack("QQQ", 2002, 1, 1), 2002)
    books = read(recording)["accounting"]
    assert books["lost"] == {"ring_full": 7, "in_hardware": 3, "unknown_event": 0}
    assert (books["taken"], books["throttles"]) == (50, 1)
    assert "10 lost" in read.run(recording).stdout


def test_random_damage_never_crashes(read, recording):
    draw = random.Random(1)
    for _ in range(60):
        data = bytearray(draw.choice([recording.file, recording.pipe])())
        for _ in range(3):
            data[draw.randrange(len(data))] = draw.choice([0, 1, 0x80, 0xFF])
        assert read.run(bytes(data)).returncode in (0, 1)
