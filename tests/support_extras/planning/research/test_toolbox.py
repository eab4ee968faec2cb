"""The file reader and the sandbox, with their real libraries."""

import csv
import json
from datetime import datetime
from zipfile import ZipFile

import pytest

from support_extras.planning.gaia.tasks import PRACTICE
from support_extras.planning.planner.executor import call
from support_extras.planning.research.pages import Pages
from support_extras.planning.research.schemas import SUBSET
from support_extras.planning.research.toolbox import research_tools

pytest.importorskip("markitdown")
sandbox = pytest.importorskip("support_extras.planning.research.sandbox")


def use(tool, path=None, look=None, **arguments):
    tools = research_tools(Pages(PRACTICE / "pages"), [path] if path else [], look)
    return call(tools, tool, json.dumps(arguments))


def read(path, look=None):
    return use("read_file", path, look, name=path.name)


@pytest.mark.parametrize(
    "name, text",
    [("notice.pdf", "Herring Pier"), ("minutes.docx", "Grey Petrel"), ("landings.csv", "| 31 |")],
)
def test_attachments_are_read(name, text):
    assert text in read(PRACTICE / name).text


def test_every_sheet_of_a_workbook_reaches_python(tmp_path):
    from openpyxl import Workbook

    book, path = Workbook(), tmp_path / "book.xlsx"
    for sheet, rows in (
        (book.active, [["007", 1.5], [], ["b", 2]]),
        (book.create_sheet(), [["c", 4]]),
    ):
        for row in ["item name", "price"], *rows:
            sheet.append(row)
    book.save(path)
    code = "print(rows[0]['item name'], sum(r['price'] for t in tables for r in t))"
    assert use("python", path, code=code, file=path.name).text == "007 7.5"


def test_a_csv_as_windows_saves_it(tmp_path):
    path = tmp_path / "A.CSV"
    path.write_bytes('port,net_kg\r\n"Café, a|b",3\r\n\r\nx,4\r\n'.encode("utf-8-sig"))
    rows = [{"port": "Café, a|b", "net_kg": 3}, {"port": "x", "net_kg": 4}]
    assert use("python", path, code="rows", file=path.name).text == str(rows)


def test_a_title_above_the_header_and_text_beyond_ascii(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes("Report\nport,fish,crates\nTaë Râlö-Reçsönâ,cod,3\n".encode())
    assert use("python", path, code="rows[0]['port']", file=path.name).text == "Taë Râlö-Reçsönâ"


def test_a_zip_of_too_many_files_is_refused(tmp_path):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(201):
            archive.writestr(f"{number}.txt", "text")
    assert "over 200 files" in read(tmp_path / "a.zip").text


def test_a_zip_says_which_members_it_could_not_read(tmp_path):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("note.txt", "Meet at the mill at noon.")
        archive.writestr("song.mp3", bytes(range(256)) * 9)
    text = read(tmp_path / "a.zip").text
    assert "at noon" in text and "Could not be read: song.mp3" in text


@pytest.mark.parametrize("name", ["a.mp3", "a.pdf", "a.xlsx", "a.zip", "a.png", "missing.txt"])
def test_what_cannot_be_read_is_reported(tmp_path, name):
    if name != "missing.txt":
        (tmp_path / name).write_bytes(bytes(range(256)) * 9)
    record = read(tmp_path / name)
    assert record.status == "skipped" and f"Cannot read {name}" in record.text


def test_an_image_goes_to_a_model(tmp_path):
    (tmp_path / "a.JPG").write_bytes(b"pixels")
    assert read(tmp_path / "a.JPG", lambda *given: str(given)).text == "(b'pixels', 'image/jpeg')"


def test_only_the_tasks_own_file_can_be_read(tmp_path):
    for name in "mine.txt", "other.txt":
        (tmp_path / name).write_text("secret")
    for name in "other.txt", str(tmp_path / "other.txt"), f"../{tmp_path.name}/other.txt":
        assert use("read_file", tmp_path / "mine.txt", name=name).status == "bad_arguments"
        assert (
            use("python", tmp_path / "mine.txt", code="text", file=name).status == "bad_arguments"
        )


def test_numbers_are_data_and_never_code():
    numbers = ["1,842 metres", "-0.5); print('x'"]
    assert use("python", code="print(n1 + n2)", numbers=numbers).text == "1841.5"
    for unclear in "many", "3 or 4":
        assert use("python", code="n1", numbers=[unclear]).status == "bad_arguments"


def test_python_has_no_files(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("secret")
    for code in f"print(open({str(path)!r}).read())", f"open({str(path)!r}, 'w').write('x')":
        result = use("python", code=code).result
        assert result.error and not result.text
    assert path.read_text() == "secret"


@pytest.mark.parametrize(
    "code, cause",
    [
        ("import socket", "ModuleNotFoundError"),
        ("import subprocess", "ModuleNotFoundError"),
        ("while True: pass", "TimeoutError"),
        ("x = [0] * 10**9", "MemoryError"),
        ("print('x' * 10**6)", "MemoryError"),
        ("print(", "EOF"),
    ],
)
def test_python_has_limits_and_no_network(code, cause, monkeypatch):
    if cause == "TimeoutError":
        monkeypatch.setattr(sandbox, "SECONDS", 0.05)
    assert cause in use("python", code=code).result.error


def test_offline_pages():
    assert "1874" in use("search", query="Skarrow Lighthouse").text
    assert "1874" in use("fetch", url="https://pages.example/skarrow-lighthouse").text
    assert use("fetch", url="https://pages.example/nowhere").status == "skipped"


def test_cells_are_read_as_they_were_typed(tmp_path):
    from openpyxl import Workbook

    cells = [
        *((text, "General", text) for text in ["unit_price", "NA", "NaN", "007", "*a* <b>", "1e3"]),
        (7, "000", "007"),
        (0.07, "0%", "7%"),
        (0.1 + 0.2, "General", "0.3"),
        (12, "0.00", "12"),
        (datetime(2024, 3, 1), "d-mmm-yy", "2024-03-01"),
        (True, "General", "TRUE"),
        ("=1+1", "General", "=1+1"),
    ]
    book, path = Workbook(), tmp_path / "book.xlsx"
    for row, (value, form, _) in enumerate(cells, 1):
        book.active.cell(row, 1, value).number_format = form
    book.save(path)
    lines = [line[2:-2] for line in read(path).text.splitlines()[1:] if line != "| --- |"]
    assert lines == [typed for _, _, typed in cells]
    code = "[row['unit_price'] for row in rows[:3]]"
    assert use("python", path, code=code, file=path.name).text == "['NA', 'NaN', '007']"


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", ["", "Landings, by port\n\n", "sep={}\n"])
def test_a_csv_reads_the_same_with_any_delimiter(tmp_path, delimiter, above):
    rows = [["port", "note", "kg"], ["Tolvik", "wet, cold; late", "1,5"], ["Quenby", "", "2"]]
    with (path := tmp_path / "a.csv").open("w", newline="") as file:
        file.write(above.format(delimiter).replace("Landings, by port", '"Landings, by port"'))
        csv.writer(file, delimiter=delimiter).writerows(rows)
    expected = [
        {"port": "Tolvik", "note": "wet, cold; late", "kg": "1,5"},
        {"port": "Quenby", "note": "", "kg": 2},
    ]
    assert use("python", path, code="rows", file=path.name).text == str(expected)


@pytest.mark.parametrize(
    "data, cause",
    [
        ("port\nCafé".encode("cp1252"), "Save it again as UTF-8"),
        (b'a,b\n"open,1\nx,2', "quotes do not pair up"),
        (b"a," * 2000, "over 1,000 columns"),
    ],
    ids=["encoding", "quote", "columns"],
)
def test_a_csv_that_cannot_be_read_says_why(tmp_path, data, cause):
    (tmp_path / "a.csv").write_bytes(data)
    assert cause in read(tmp_path / "a.csv").text


def test_only_a_plain_number_becomes_one():
    [rows] = sandbox.tables_in("| a |\n| --- |\n| -3 |\n| 3.1E+01 |\n| 1e3 |\n| 007 |")
    assert [row["a"] for row in rows] == [-3, 31.0, "1e3", "007"]


def test_the_sandbox_is_what_the_model_is_told():
    for module in SUBSET.rstrip(".").partition("Modules: ")[2].split(", "):
        assert use("python", code=f"import {module}\nprint(1)").text == "1"
    for code in ("import pandas", "import numpy", "def f(): yield\nf()", "a = 1\ndel a"):
        assert use("python", code=code).result.error
