"""Every row reaches the output, and a cell that is not clustered keeps its text."""

import csv
import datetime as dt
import tempfile
import uuid
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from swarmclust.preparation.preparer import load_dataset
from swarmclust.tables.formats.parquet import describe_parquet
from swarmclust.tables.formulas import csv_text
from swarmclust.tables.labelled import write_labelled
from swarmclust.tables.options import ReadOptions
from swarmclust.tables.reading import read_table
from swarmclust.tables.source import Piece

SEPARATORS = {"csv": ",", "tsv": "\t"}
FORMATS = [*SEPARATORS, "xlsx", "parquet"]


def save(path, rows):
    kind = path.suffix[1:]
    if kind == "parquet":
        pl.DataFrame(rows[1:], rows[0], orient="row").write_parquet(path)
    elif kind == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for i, row in enumerate(rows):
                for j, cell in enumerate(row):
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(i, j, cell)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=SEPARATORS[kind]).writerows(rows)


def cells(path):
    """Read a file's rows, the header first, with a reader that guesses nothing."""
    kind = path.suffix[1:]
    if kind == "parquet":
        table = pq.read_table(path)
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    if kind == "xlsx":
        return (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=SEPARATORS[kind]))


def labelled(path, kind):
    piece, out = load_dataset(path, columns=["a"]).source.piece, path.with_name(f"out.{kind}")
    write_labelled(out, piece, pl.DataFrame({"cluster": range(piece.table.cells.height)}), ["a"])
    return cells(out)


def shown(cell, kind):
    if kind == "xlsx" and isinstance(cell, float):
        return f"{Decimal(f'{cell:.15g}'):f}"
    return "" if cell is None else str(cell)


NUMERALS = st.from_regex(r"-?[0-9]{1,20}([.,][0-9]{1,18})?([eE]-?[0-9])?", fullmatch=True)
TEXTS = st.lists(st.sampled_from([*"ab1 ,;\"'\n\r\t=-@é", "_x000D_", "<r>", "NA"]), max_size=5)
COLUMNS = st.one_of(
    st.lists(texts, min_size=2, max_size=6)
    for texts in (NUMERALS, st.floats().map(repr), st.integers().map(str), TEXTS.map("".join))
)


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize("origin", FORMATS)
@given(texts=COLUMNS)
@example(texts=["1.10", "1.1", "12E3"])
@example(texts=["1234567890123456789", "1234567890123456790"])
@example(texts=["0.1234567890123456789", "0.1234567890123456788"])
@example(texts=["<r>_x000D_", "<r>&\r_x000D_</r>"])
@example(texts=["-0", "1"])
@example(texts=["1", "1.5"])
@settings(max_examples=15, deadline=None)
def test_any_text_survives_any_pair_of_formats(origin, target, texts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"in.{origin}")
        save(path, [["a", "b", "note"], *([i, 2 * i, text] for i, text in enumerate(texts))])
        header, *rows = labelled(path, target)
    assert header == ["a", "b", "note", "cluster"]
    assert [float(row[0]) for row in rows] == list(range(len(texts)))
    for row, text in zip(rows, texts, strict=True):
        may_be_defused = target in SEPARATORS and text.startswith(tuple("=+-@\t\r"))
        assert shown(row[2], target) in ([text, f"'{text}"] if may_be_defused else [text])


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_columns_that_read_back_the_same_become_numbers(tmp_path, kind):
    save(tmp_path / "in.csv", [["a", "n", "x"], ["1.50", "12", "0.25"], ["2", "-7", "3.5"]])
    assert labelled(tmp_path / "in.csv", kind)[1:] == [[1.5, 12, 0.25, 0], [2, -7, 3.5, 1]]


def test_parquet_gets_the_written_names_that_tell_columns_apart(tmp_path):
    (tmp_path / "in.csv").write_text("a, b,c,c,*,,column_6\n1,2,3,4,5,6,7\n2,5,1,1,1,1,1\n")
    names = ["a", " b", "c", "c_2", "*", "column_6", "column_6_2", "cluster"]
    assert labelled(tmp_path / "in.csv", "parquet")[0] == names


def parquet(folder, column, **options):
    pq.write_table(pa.table({"a": range(len(column)), "c": column}), folder / "in.pq", **options)
    return folder / "in.pq"


ID, NOON = uuid.UUID(int=2**127 + 5), dt.datetime(2024, 1, 31, 12)
TYPED = {
    "long decimal": (pa.array([Decimal(10**18 + 1)]), "1000000000000000001"),
    "fine decimal": (pa.array([Decimal("0.1234567890123456789")]), "0.1234567890123456789"),
    "decimal256": (pa.array([Decimal(10**45)], pa.decimal256(50, 1)), f"{10**45}.0"),
    "old date": (pa.array([dt.date(1850, 3, 4)]), "1850-03-04"),
    "offset": (pa.array([NOON], pa.timestamp("us", "+05:30")), "2024-01-31 17:30:00+05:30"),
    "json": (pa.array(['{"k": 1}'], pa.json_()), '{"k": 1}'),
    "uuid": (pa.array([ID.bytes], pa.uuid()), str(ID)),
    "period": (pa.array(pd.period_range("2024-02", periods=1, freq="M").array), "2024-02"),
    "interval": (pa.array(pd.interval_range(0, 1).array), "(0, 1]"),
    "bytes": (pa.array([b"\xd9\0"]), "0xd900"),
    "text as bytes": (pa.array([b"abc"]), "abc"),
    "record": (
        pa.StructArray.from_arrays([[NOON.date()], [[1]]], ["on", "n"]),
        '{"on": "2024-01-31", "n": [1]}',
    ),
    "nanoseconds": (pa.array([1], pa.timestamp("ns")), "1970-01-01?00:00:00.000000001"),
    "zone": (pa.array([NOON], pa.timestamp("us", "Asia/Tokyo")), "2024-01-31?21:00:00*+09*00"),
    "far date": (pa.array([10**7], pa.date32()), "*29349-01-26"),
}


@pytest.mark.parametrize("name", TYPED)
def test_typed_cells_are_kept_or_become_readable_text(tmp_path, name):
    column, text = TYPED[name]
    path = parquet(tmp_path, pa.concat_arrays([column, column]))
    for kind in ("csv", "xlsx"):
        assert fnmatchcase(labelled(path, kind)[1][1], text.replace("[", "[[]"))
    write_labelled(
        tmp_path / "out.parquet", Piece(read_table(path)), pl.DataFrame({"cluster": [0, 1]})
    )
    original = pq.read_table(path)["c"]
    assert pq.read_table(tmp_path / "out.parquet")["c"].cast(original.type).equals(original)


@pytest.mark.parametrize("cell", [0.1 + 0.2, NOON, dt.date(1900, 3, 1), dt.timedelta(hours=30)])
def test_what_excel_holds_keeps_its_type(tmp_path, cell):
    assert labelled(parquet(tmp_path, [cell] * 2), "xlsx")[1][1] == cell


@pytest.mark.parametrize("frequency", ["Y", "Q-MAR", "2M", "W", "W-WED", "D", "h", "min", "ms"])
def test_periods_are_those_of_pandas(tmp_path, frequency):
    periods = pd.period_range("1969-12-30", periods=4, freq=frequency)
    texts = read_table(parquet(tmp_path, pa.array(periods.array))).cells["c"]
    assert [pd.Period(text, frequency) for text in texts] == list(periods)


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    "column",
    [
        pa.array([dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1, 0, 0, 0, 5), None]),
        pa.array([1234567890123456789, -1], pa.timestamp("ns")),
    ],
)
def test_int96_timestamps_keep_their_range_and_digits(tmp_path, column, store_schema):
    path = parquet(
        tmp_path, column, use_deprecated_int96_timestamps=True, store_schema=store_schema
    )
    assert [row[1] for row in labelled(path, "parquet")[1:]] == column.to_pylist()
    (tmp_path / "out.parquet").unlink()
    assert read_table(tmp_path).cells["c"].equals(pl.Series(column))


@pytest.mark.parametrize("zone", ["UTC", "+05:30"])
def test_a_part_of_a_file_and_an_index_that_is_only_in_the_footer(tmp_path, zone):
    times = pd.date_range("2024", periods=10, tz=zone)
    frame = pd.DataFrame({"x": range(10), "t": times}, pd.RangeIndex(100, 120, 2, name="id"))
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=3)

    file = describe_parquet(tmp_path / "t.parquet")

    whole = file.read(None, slice(None))
    assert (len(whole), whole.column_names) == (10, ["x", "t", "id"])
    assert file.read(["id", "x", "y"], slice(5, 7)).to_pydict() == {"x": [5, 6], "id": [110, 112]}
    assert file.read(["id"], slice(9, 14)).to_pydict() == {"id": [118]}
    assert file.schema == whole.schema


def noted(tmp_path, notes, separator="\t", ending="\n", quotes=None):
    """Read 30 rows that were written with no thought of quotes."""
    rows = [["a", "note", "b"], *([str(i), notes.get(i, "ok"), "5"] for i in range(30))]
    (tmp_path / "t").write_bytes(ending.join(map(separator.join, rows)).encode())
    return read_table(tmp_path / "t", ReadOptions(quotes=quotes)).cells["note"].to_list()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", "\t,;")
def test_stray_quotes_lose_no_row_and_no_character(tmp_path, separator, ending):
    for notes in ({3: '"big', 11: 'small"'}, {3: '"', 4: '"'}, {3: '"big', 11: '5" disk'}):
        with pytest.raises(ValueError, match=r"row 5: a quote.*`quotes='text'`"):
            noted(tmp_path, notes, separator, ending)
        kept = noted(tmp_path, notes, separator, ending, "text")
        assert kept == [notes.get(i, "ok") for i in range(30)]
    notes = {1: '5" disk', 4: '"Best" of "all"', 9: 'a 3"'}
    assert noted(tmp_path, notes, separator, ending) == [notes.get(i, "ok") for i in range(30)]


def test_an_address_on_two_lines_is_one_cell(tmp_path):
    (tmp_path / "t").write_text("a,home\n" + '1,"Main St\nSpringfield, 62701"\n' * 3)
    assert read_table(tmp_path / "t").cells.height == 3


@pytest.mark.parametrize("name", ["x^2", "xڎ", "PAR1", "BZh9", "PK"])
def test_text_that_starts_like_another_format(tmp_path, name):
    (tmp_path / "t.csv").write_text(f"{name},y\n1,2\n3,4\n", "utf-8")
    assert read_table(tmp_path / "t.csv").cells.to_dict(as_series=False)[name] == ["1", "3"]


def test_skipped_rows_are_named(tmp_path):
    (tmp_path / "t.csv").write_text("Sales\nn,a,b\n,kg,m\nx,1,2\n\ny,3,4\nz,1,1\nTotal,5,7\n")
    assert read_table(tmp_path / "t.csv").notes == [
        "Skipped titles or units above the data, in rows 1 and 3.",
        "Skipped empty row 5.",
        "Skipped row 8, which holds totals.",
    ]


def test_a_cell_whose_lines_look_like_rows_is_read(tmp_path):
    path, log = tmp_path / "t.csv", "log,1\n7,up,3\n8,down,4\n9,up"
    save(path, [["a", "note", "b"], [1, log, 2], [3, "ok", 4]])
    with pytest.raises(ValueError, match=r"row 2.*`quotes='enclose'`"):
        read_table(path)
    assert read_table(path, ReadOptions(quotes="enclose")).cells["note"].to_list() == [log, "ok"]
    for notes in ([log + ",5", "ok"], [log, "yes, please"]):  # no table without their quotes
        save(path, [["a", "note", "b"], [1, notes[0], 2], [3, notes[1], 4]])
        table = read_table(path)
        assert table.cells["note"].to_list() == notes
        assert "as one quoted cell, in row 2" in table.notes[0]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_workbooks_errors_keep_their_text(tmp_path, kind):
    errors = ["#N/A", "#DIV/0!", "#REF!"]
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["a", 1, 2, 4, 8])
        sheet.write_row("B1", ["all", "some"])
        sheet.write("C5", "ok")
        for row, error in enumerate(errors, 1):
            for place in (1, 2):
                sheet.write_formula(row, place, "=1/0", None, error)
    rows = labelled(tmp_path / "in.xlsx", kind)[1:4]
    assert [row[1:3] for row in rows] == [[error, error] for error in errors]


def test_rows_of_python_values_pass_the_same_guard():
    assert csv_text([["=1+1", " @a", -1.5], ["-2", None]]) == "'=1+1,'@a,-1.5\r\n-2,\r\n"
    assert csv_text([[1]]) == "1\r\n"
