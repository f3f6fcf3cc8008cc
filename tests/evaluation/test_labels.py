import json
import shutil

import polars as pl
import pytest
import xlsxwriter

from keelwatch.errors import FitError, ReadError, UsageError
from keelwatch.examples import Example, Span, read_missions
from keelwatch.labels import read_labels
from keelwatch.logs.options import ReadOptions
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table


@pytest.fixture
def folder(tmp_path):
    """Four healthy missions, 0 to 3, and two with a fault, 4 and 5, in one folder."""
    (tmp_path / "logs").mkdir()
    for seed in range(6):
        log = boat(seed=seed, duration=60, fault="thrust-loss" if seed > 3 else None)
        as_table(log).write_csv(tmp_path / f"logs/{seed}.csv")
    return tmp_path


def labelled(folder, text):
    (folder / "labels.csv").write_text(text)
    return read_labels(folder / "labels.csv")


def test_rows_become_examples_and_healthy_spans(folder):
    labels = labelled(
        folder,
        "File,Fault,Severity,Start (s),End,Remark\n"
        "logs/4.csv,Net,0.5,30,0:55.5,weed; 2 kg\n"
        ",,,,,\n"
        "logs\\5.csv, net. ,,,,\n"
        "logs/[01].csv,Healthy,,,,\n"
        "logs/4.csv,normal,0,,30,\n",
    )
    logs = folder / "logs"
    assert labels.examples == [
        Example(logs / "4.csv", "Net", severity=0.5, start=30, end=55.5),
        Example(logs / "5.csv", "Net"),
    ]
    assert labels.healthy == [Span(logs / "0.csv"), Span(logs / "1.csv"), Span(logs / "4.csv", end=30)]


def test_a_table_reads_the_same_however_a_spreadsheet_saved_it(folder):
    rows = [["Fault type", "Log file", "Fault start (min)", "Severity [mm]"], ["Hélice", "logs/4.csv", 0.5, 1.25]]
    text = "Trials of May;;;\r\n;;;\r\n" + "".join(";".join(map(str, row)) + "\r\n" for row in rows)
    (folder / "german.csv").write_text(text.replace("0.5;1.25", "0,5;1,25"), encoding="cp1252")
    (folder / "unicode.txt").write_text(text.replace(";", "\t"), encoding="utf-16")
    pl.DataFrame(rows[1:], schema=rows[0], orient="row").write_excel(folder / "book.xlsx", position="B3")
    for name in ("german.csv", "unicode.txt", "book.xlsx"):
        assert read_labels(folder / name).examples == [
            Example(folder / "logs/4.csv", "Hélice", severity=1.25, start=30)
        ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,kind\nlogs/4.csv,net\n", "no header with the columns file and fault. It has: file, kind"),
        ("file,fault\nlogs/9.csv,net\n", "no file or folder .*9.csv"),
        ("file,fault\nlogs/4.csv,net\nlogs/5.csv,\n", "5.csv.*both a file and a fault"),
        ("file,fault\nlogs/4.csv,unknown\n", "4.csv.*reserved"),
        ("file,fault,severity\nlogs/4.csv,net,bad\n", "severity is 'bad'"),
        ("file,fault,start,end\nlogs/4.csv,net,40,30\n", "from 40 to 30"),
        ("file,fault\n", "no rows"),
        ("file,fault,severity\nlogs/4.csv,net,0,5\n", "more cells than the header"),
        ('file,fault,start\nlogs/4.csv,net,"1,234"\n', "commas in column start"),
        ("file,fault,start_row\nlogs/4.csv,net,300\n", "start_row must hold seconds"),
    ],
)
def test_a_bad_table_gets_its_cause_named(folder, text, cause):
    with pytest.raises(ReadError, match=f"labels.csv.*{cause}"):
        labelled(folder, text)


def test_an_example_never_stays_healthy_even_as_a_copy(folder):
    shutil.copy(folder / "logs/5.csv", folder / "copy.csv")
    missions = read_missions(
        folder / "logs", {"net": [folder / "logs/../logs/4.csv", folder / "copy.csv"]}, ReadOptions()
    )
    assert [span.log.name for span in missions.healthy] == ["0.csv", "1.csv", "2.csv", "3.csv"]
    assert "only as a fault: 4.csv, 5.csv" in missions.notes[0]


def test_a_healthy_span_stands_beside_a_fault_in_the_same_log(folder):
    log = folder / "logs/4.csv"
    missions = read_missions(
        [log, Span(log, end=30), Span(log, end=30)], [Example(log, "net", start=30)], ReadOptions()
    )
    (span,) = missions.healthy
    assert span.log is missions.examples[0].log
    assert span.cut().duration == pytest.approx(29.9)
    with pytest.raises(FitError, match=r"no healthy logs.*only as a fault: 4\.csv"):
        read_missions([Span(log, end=31)], [Example(log, "net", start=30)], ReadOptions())


def test_a_span_past_the_end_of_its_log_is_refused(folder):
    with pytest.raises(UsageError, match=r"4\.csv lasts 59\.9 s.*9000 s"):
        read_missions(folder / "logs/0.csv", [Example(folder / "logs/4.csv", "net", start=9000)], ReadOptions())


def test_fit_takes_one_folder_that_holds_everything(folder, cli):
    labels = folder / "logs/labels.csv"
    labels.write_text("file,fault,start\n0.csv,healthy,\n4.csv,net,30\n5.csv,net,30\n")
    run = cli("fit", folder / "logs", "--labels", labels, "-o", folder / "boat.kw", "--json")
    summary = json.loads(run.stdout)
    assert summary["calibration"]["missions"] == ["0.csv", "1.csv", "2.csv", "3.csv"]
    assert summary["faults"] == {"net": 2}
    assert "only as a fault: 4.csv, 5.csv" in run.stdout + run.stderr
    assert "is an input" in cli("fit", "--labels", labels, "-o", labels).stderr


def test_a_workbooks_times_may_be_formatted_as_minutes_and_seconds(tmp_path):
    (tmp_path / "a.csv").write_text("time,x\n0,1\n")
    with xlsxwriter.Workbook(tmp_path / "labels.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["file", "fault", "start", "end"])
        sheet.write_row(1, 0, ["a.csv", "net"])
        sheet.write(1, 2, 90 / 86400, book.add_format({"num_format": "mm:ss"}))
        sheet.write(1, 3, 130.5 / 86400, book.add_format({"num_format": "[mm]:ss.0"}))
    (example,) = read_labels(tmp_path / "labels.xlsx").examples
    assert (example.start, example.end) == (90, 130.5)


def test_units_totals_and_control_codes_are_not_labels(tmp_path):
    (tmp_path / "a.csv").write_text("time,x\n0,1\n")
    rows = "file,fault,start", "-,-,s", "a.csv,net\0,1", "a.csv,\x1b[32mnet\x1b[0m,2", "Total,,3"
    (tmp_path / "labels.csv").write_text("\n".join(rows) + "\n")
    assert [(each.fault, each.start) for each in read_labels(tmp_path / "labels.csv").examples] == [
        ("net", 1),
        ("net", 2),
    ]
