"""Input past a limit is refused quickly, in little memory."""

import gzip
import json
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter

from keelwatch import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from keelwatch import limits
limits.MAX_SAMPLES = int(sys.argv[2])
import keelwatch
try:
    keelwatch.read(sys.argv[1], rate=1)
except keelwatch.errors.LimitError as error:
    print(error)
"""


def refusal(path, samples=limits.MAX_SAMPLES):
    command = [sys.executable, "-c", CAPPED, path, str(samples)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    assert path.name in done.stdout
    return done.stdout


def test_an_archive_that_inflates_without_end(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 2**22) * 1000)
    assert "inflates to more than" in refusal(tmp_path / "a.csv.gz")


def test_a_line_without_end(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1" * 2**24) * 100)
    assert "has a line of over" in refusal(tmp_path / "a.csv.gz")


def test_too_many_columns(tmp_path):
    (tmp_path / "a.csv").write_text(("1," * 1_000_000 + "1\n") * 3)
    assert "channels" in refusal(tmp_path / "a.csv")


def test_a_new_key_on_every_line(tmp_path):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({f"k{i}": i}) + "\n" for i in range(30_000)))
    assert "channels" in refusal(tmp_path / "a.jsonl")


def test_a_small_parquet_file_of_too_many_samples(tmp_path):
    pl.DataFrame({name: pl.zeros(1_000_000, eager=True) for name in "abc"}).write_parquet(tmp_path / "a.parquet")
    assert "3,000,000 samples" in refusal(tmp_path / "a.parquet", samples=2_000_000)


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1, 2])
        sheet.write(1_000_000, 16_000, 1)
    assert "samples" in refusal(tmp_path / "a.xlsx")
