import bz2
import csv
import gzip
import io
import lzma
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmclust.files import limits
from swarmclust.preparation.preparer import load_dataset
from swarmclust.tables import numbers
from swarmclust.tables.formats import delimited
from swarmclust.tables.options import ReadOptions
from swarmclust.tables.reading import read_table
from swarmclust.tables.table import unique_names

NAN = float("nan")
CLEAN = "name,a,b\nx,1.5,2000\ny,3.25,4100\nz,5,6500\n"
VALUES = [[1.5, 2000], [3.25, 4100], [5, 6500]]


def read(content, name="t.csv", columns=(), **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(path, columns=columns, options=ReadOptions(**options))


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": "name;a;b\nx;1,5;2.000\ny;3,25;4.100\nz;5;6.500\n",
    "thousands commas": 'name,a,b\nx,1.5,"2,000"\ny,3.25,"4,100"\nz,5,"6,500"\n',
    "thousands spaces": "name;a;b\nx;1,5;2 000\ny;3,25;4\u00a0100\nz;5;6'500\n",
    "units": 'name,a,b\nx,1.5 kg,"$2,000"\ny,3.25 kg,$4100\nz,5 kg,6500\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", ", ").replace("x", '"x, y"').replace("\n", " \n"),
    "title": "Sales, by name\n\n" + CLEAN,
    "padded title": "Sales,,\nRows:,3,\n,,\n" + CLEAN,
    "remarks": "# made by x\n# one, two, three\n" + CLEAN,
    "row numbers from pandas": ",a,b\n0,1.5,2000\n7,3.25,4100\n9,5,6500\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "units row": CLEAN.replace("b\n", "b\n,kg,EUR\n"),
    "row of dashes": CLEAN.replace("b\n", "b\n,-,-\n"),
    "group names": ",size,size\n" + CLEAN,
    "empty rows": CLEAN.replace("\ny", "\n\n  \ny") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,9.75,12600\n",
    "inches": CLEAN.replace("x", '5" disk').replace("z", '3" disk'),
    "line break": CLEAN.replace("x", '"x\ny"'),
    "row names from R": CLEAN.removeprefix("name,"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"data/t.csv": CLEAN, "__MACOSX/data/._t.csv": "x"}),
    "workbook": workbook(
        Notes=[["Read me"]],
        Data=[["Sales"], [], ["name", "a", "b"], *(["n", *row] for row in VALUES)],
    ),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_file_as_people_save_it_gives_the_clean_values(variant):
    data = read(SAME[variant])
    assert (data.columns, data.values.tolist()) == (["a", "b"], VALUES)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a;b\n1,5;2,25\n3,5;4,75\n", [[1.5, 2.25], [3.5, 4.75]]),
        ("1.5,2\n3.5,4\n5.5,6\n", [[1.5, 2], [3.5, 4], [5.5, 6]]),
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("1.5,x\n3.5,y\n", [[1.5], [3.5]]),
        ("NA,2\n3,4\n5,7\n", [[NAN, 2], [3, 4], [5, 7]]),
        ("0\n1\n2\n10\n", [[0], [1], [2], [10]]),
        ("0,1\n0.5,1.5\n2.5,3.5\n", [[0.5, 1.5], [2.5, 3.5]]),
        ("n,2019,2020\nx,0.5,1.5\ny,2.5,3.5\n", [[0.5, 1.5], [2.5, 3.5]]),
        ("Title\nn,2019,2020\n7,5,1\n3,2,3\n9,4,4\n", [[7, 5, 1], [3, 2, 3], [9, 4, 4]]),
        ("n,1,2\n" + "x,0.5,1.5\ny,2.5,3.5\n" * 5, [[0.5, 1.5], [2.5, 3.5]] * 5),
        ("a,b\n1,2\n,\n3,4\n,\n", [[1, 2], [NAN, NAN], [3, 4]]),
        ("a,b\n1,2\n\n3,4\n", [[1, 2], [3, 4]]),
        ("^a$,*\n1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("1,2\n3.5,4.5\n", [[1, 2], [3.5, 4.5]]),
        ("a\n1\n?\n4\n", [[1], [NAN], [4]]),
        ("a\nabout 3\n1\n4\n", [[NAN], [1], [4]]),
        ("a,b\n,7\n1,2\n4,3\n", [[NAN, 7], [1, 2], [4, 3]]),
        ("a\n" + "7\n8\n" * 100 + "1.5\n", [[7], [8]] * 100 + [[1.5]]),
        ("a\n(5)\n\u22122\n-$3\n\uff14\n", [[-5], [-2], [-3], [4]]),
        ("a;b\n12,50-;1\n3,25;2\n7-;4\n", [[-12.5, 1], [3.25, 2], [-7, 4]]),
        ("a,b,c\n1,2\n3,4,5\n6,7,9\n", [[1, 2, NAN], [3, 4, 5], [6, 7, 9]]),
        ('"a\rb","c\nd"\n1,2\n3,4\n', [[1, 2], [3, 4]]),
        ("a,b\n" + "1,2\n" * 99 + "3,4\r5,6\n", [[1, 2]] * 99 + [[3, 4], [5, 6]]),
        ("a\n1 kg\n2 kg\n3 kg\n4\n", [[1], [2], [3], [4]]),
        ("a;b\n1.234;0.5\n2.345;1\n", [[1.234, 0.5], [2.345, 1]]),
    ],
)
def test_small_hard_files(content, values):
    np.testing.assert_array_equal(read(content).values, values)


@pytest.mark.parametrize("ending", ["", " and it came late"])
def test_sentences_that_hold_a_number_are_not_split_at_their_spaces(tmp_path, ending):
    sentences = [f"I paid {n} dollars for it{ending * (n % 2)}" for n in range(30)]
    (path := tmp_path / "reviews.csv").write_text("\n".join(["review", *sentences]))
    assert read_table(path).cells["review"].to_list() == sentences


@pytest.mark.parametrize(
    ("content", "message", "options", "first"),
    [
        ("a;b\n1,234;1\n2,345;2\n", "row 2, column 'a'.*`decimal", {"decimal": ","}, [1.234, 1]),
        ("a;b\n1.234;1\n950;2\n", "row 2, column 'a'.*`decimal", {"decimal": ","}, [1234, 1]),
        ("0,1,2\n5,3,1\n7,9,4\n", "`header_row", {"header_row": 1}, [5, 3, 1]),
        ("a\n1,5\n2,25\n", "`separator", {"separator": ";"}, [1.5]),
        ("é,b\n1,2\n3,4\n".encode("cp1252"), "line 1.*`encoding", {"encoding": "cp1252"}, [1, 2]),
        (CLEAN.encode("utf-16"), "`encoding", {"encoding": "utf-16"}, VALUES[0]),
        (CLEAN.encode("utf-16-le"), "`encoding", {"encoding": "utf-16-le"}, VALUES[0]),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(content, message, options, first):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **options).values[0].tolist() == first


def test_a_workbooks_true_numbers_ignore_its_texts_decimal_mark():
    data = read(workbook(Data=[["a", "b"], [1.234, "1,5"], [2.345, "2,25"], [3, 4.5]]))
    assert data.values.tolist() == [[1.234, 1.5], [2.345, 2.25], [3, 4.5]]


def test_a_stray_word_is_reported_with_the_row_that_a_spreadsheet_shows():
    data = read("Title\n\na,b\n1,2\n\n3,oops\n5,inf\n" + "7,8\n" * 9)
    assert data.columns == ["a", "b"]
    assert "Column 'b', rows 6 and 7: 'oops' is not a finite number" in " ".join(data.notes)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("a,b\n", "t.csv", "no data rows"),
        (CLEAN + "w,1,2,3\n", "t.csv", "row 5 has 4 cells"),
        (CLEAN.replace("y", '"y'), "t.csv", "row 3: a quote"),
        ("a,b\n1,\n,2\n3,\n,4\n", "t.csv", "is complete.*`exclude"),
        (SAME["gzip"][:-9], "t.csv.gz", "damaged"),
        (SAME["xz"][:-9], "t.csv.xz", "damaged"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "t.zip", "holds 2 files"),
        (SAME["workbook"][:900], "t.xlsx", "damaged"),
        (b"PAR1\0\0\0", "t.parquet", "damaged"),
        (b"\x93NUMPY\1\0", "t.npy", "not a whole array"),
        (CLEAN, "t.xlsx", r"not a \.xlsx file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused(content, name, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)


def test_files_that_unpack_too_far_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED", 2**20)
    zeros = bytes(2**21)
    archives = [zipped({name: zeros}) for name in ("xl/sharedStrings.xml", "t.csv")]
    for content in (*archives, gzip.compress(zeros), bz2.compress(zeros), lzma.compress(zeros)):
        with pytest.raises(ValueError, match="unpacks to more than 1 MiB"):
            read(content)


def test_a_stray_cell_in_the_far_corner_is_refused():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(ValueError, match="reaches cell XFD1048576"):
        read(file.getvalue())


def test_a_mere_format_in_the_far_corner_is_not():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2, 4])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read(file.getvalue()).values.tolist() == [[1], [2], [4]]


@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [("MOST_CELLS", 5, "rows by 2 columns.*folder"), ("MOST_COLUMNS", 1, "has 2 columns")],
)
def test_a_table_past_a_limit_is_refused(monkeypatch, limit, most, message):
    monkeypatch.setattr(limits, limit, most)
    pl.DataFrame(VALUES, orient="row").write_parquet(parquet := io.BytesIO())
    np.save(array := io.BytesIO(), VALUES)
    for content in (parquet.getvalue(), array.getvalue(), "a,b\n1,2\n3,4\n5,6\n"):
        with pytest.raises(ValueError, match=message):
            read(content)


def test_a_table_that_no_memory_holds_raises_before_polars_aborts(monkeypatch):
    monkeypatch.setattr(delimited, "_CELL_BYTES", 2**56)
    with pytest.raises(MemoryError):
        read(CLEAN)


def test_files_of_a_folder_that_disagree_on_a_type(tmp_path):
    pl.DataFrame({"x": [{"a": 1}]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"x": [b"a"]}).write_parquet(tmp_path / "2.parquet")
    with pytest.raises(ValueError, match="disagree"):
        read_table(tmp_path)


def test_sheets_by_name_and_number():
    book = workbook(First=[["a"], [1], [2], [4]], Second=[["b"], [5], [6], [8]])
    chosen = [read(book, sheet=sheet).columns for sheet in (None, "second", "2", 2)]
    assert chosen == [["a"], ["b"], ["b"], ["b"]]
    with pytest.raises(ValueError, match="It has First and Second"):
        read(book, sheet="Third")


@pytest.mark.filterwarnings("ignore:Unknown worksheet")
def test_a_workbook_of_only_charts_is_refused():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Elsewhere!$A$1:$A$2"})
        book.add_chartsheet().set_chart(chart)
    with pytest.raises(ValueError, match="has no sheet of cells"):
        read(file.getvalue())


@pytest.mark.parametrize("variant", ["title", "workbook"])
@pytest.mark.parametrize("row", [-100, -1, 50, 10**30, "1", 1.0])
def test_a_header_row_that_is_no_row_is_refused(variant, row):
    with pytest.raises(ValueError, match="`header_row` must be"):
        read(SAME[variant], header_row=row)


@given(
    cents=st.lists(st.tuples(*[st.integers(-(10**9), 10**9)] * 2), min_size=2, max_size=30),
    texts=st.lists(st.text('ab ,;"\n\té', max_size=6), min_size=30, max_size=30),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from(["_.", ",.", ".,", " ,", "_,", "'."]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    title=st.booleans(),
)
@settings(max_examples=150)
def test_any_dialect_gives_the_numbers_and_the_cells(
    cents, texts, separator, marks, quoting, ending, title
):
    spelling = str.maketrans({",": marks[0].strip("_"), ".": marks[1]})
    rows = [
        [f"t{text}", *(f"{value / 100:,.2f}".translate(spelling) for value in pair)]
        for pair, text in zip(cents, texts, strict=False)
    ]
    writer = csv.writer(
        file := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=ending
    )
    writer.writerows([["Export"], []] * title + [["note", "a", "b"], *rows])
    data = read(file.getvalue(), columns=["a,b"])
    assert data.values.tolist() == (np.array(cents) / 100).tolist()
    assert list(map(list, data.source.piece.table.cells.rows())) == rows


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "$", "€"]),
            st.sampled_from(["", "%", " €"]),
            st.sampled_from([".0f", ".2f", ".3f", ",.2f", ".2e"]),
            st.sampled_from([None, None, "NA", ".", "oops", "1.234", "1,234", "inf"]),
        ),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([{}, str.maketrans(",.", ".,")]),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([3, 40, 2100]),
)
def test_the_quick_paths_agree_with_reading_every_cell_both_ways(styles, marks, decimal, height):
    rng, columns = np.random.default_rng(height), {}
    for j, (before, after, spec, stray) in enumerate(styles):
        cells = [f"{before}{x:{spec}}{after}".translate(marks) for x in rng.normal(0, 900, height)]
        columns[str(j)] = [*cells[:-1], stray or cells[-1]]
    frame = pl.DataFrame(columns)
    quick = numbers.read_numbers(frame, decimal)
    with mock.patch.object(numbers, "_cast", return_value=[]):
        slow = numbers.read_numbers(frame, decimal)
    for name in columns:
        for ours, theirs in zip(quick[name][:3], slow[name][:3], strict=True):
            np.testing.assert_array_equal(ours, theirs)


@given(st.text('01239.,;"\n\r\t -eNAx\0é', max_size=60))
@settings(max_examples=400)
def test_any_text_is_read_or_refused_with_the_files_name(text):
    try:
        data = read(text)
    except ValueError as error:
        assert "t.csv" in str(error)  # noqa: PT017
    else:
        assert np.isfinite(data.X).all()
        assert (
            len(data.values)
            == len(data.source.piece.table.rows)
            == data.source.piece.table.cells.height
        )


def test_long_columns_of_words_that_begin_with_digits_are_text():
    data = read("place,x\n" + "".join(f"{n} High Street,{n % 7}\n" for n in range(3000)))
    assert data.left_out == {"place": "text"}


def test_columns_with_gaps_in_the_same_rows_are_named_together():
    notes = read("n,a,b,c\nw,1,2,3\nx,,,5\ny,4,7,\nz,2,1,1\n").notes
    assert notes == ["Missing values in a and b (row 3); c (row 4)."]


def test_numpys_text_files():
    np.savetxt(file := io.StringIO(), VALUES, header="a b")
    data = read(file.getvalue())
    assert (data.columns, data.values.tolist()) == (["a", "b"], VALUES)


def test_arrays(tmp_path):
    for array in (np.float32(VALUES), np.asfortranarray(VALUES), np.array(VALUES, ">f8")):
        np.save(tmp_path / "a.npy", array)
        assert read_table(tmp_path / "a.npy").cells.to_numpy().tolist() == VALUES


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_joined_files_repeat_their_header(mark):
    header, *rows = CLEAN.splitlines(keepends=True)
    data = read("".join(mark + header + row for row in rows))
    assert data.values.tolist() == VALUES
    assert data.notes == ["Skipped the header again in rows 3 and 5."]


def test_a_row_of_categories_may_equal_the_header():
    assert read("x,s\ny,t\nx,s\ny,t\nx,s\n", columns=["x"]).source.piece.table.cells.height == 4


@pytest.mark.parametrize(
    ("second", "row"),
    [("name,b,a\nq,900,1\n", 5), ("name,a,c\nq,1,2\n", 5), ("\nshop,staff,area\nq,1,2\n", 6)],
)
def test_a_second_table_is_refused(second, row):
    with pytest.raises(ValueError, match=f"row {row} starts a second table"):
        read(CLEAN + second)


@pytest.mark.parametrize(
    "text", [CLEAN + "\nq,pending,pending\nr,1,2\n", CLEAN.replace("b\n", "b\n\n,kg,cm\n")]
)
def test_words_below_an_empty_row_need_not_be_a_second_table(text):
    assert read(text).columns == ["a", "b"]


@pytest.mark.parametrize(
    "closing",
    [
        "Min,1.5,2000\nMax,5,6500\nMean,3.25,4200\nStd,1.75,2251.7\n",
        "Total,9.75,12600\nAverage,3.25,4200\nMedian,3.25,4100\nCount,3,3\n",
        "Count,3,\n",
    ],
)
def test_closing_statistics_are_no_data(closing):
    assert read(CLEAN + closing).values.tolist() == VALUES


@pytest.mark.parametrize("closing", ["Max,5,6500\n", "Min,2,3000\nMax,4,6500\n", "Median,3,1\n"])
def test_a_row_that_is_only_named_as_a_statistic_is_data(closing):
    assert len(read(CLEAN + closing).values) == 3 + closing.count("\n")


@pytest.mark.parametrize(
    "form", ["USD {}", "CHF {}", "R$ {}", "US${}", "Rs. {}", "{} kr.", "\u200e{}", "{}\u200b"]
)
def test_money_in_letters_and_invisible_marks(form):
    assert (
        read("a,b\n" + "".join(f"{a},{form.format(b)}\n" for a, b in VALUES)).values.tolist()
        == VALUES
    )


def test_other_letters_before_a_number_are_a_code():
    assert read("a,b\n" + "".join(f"{a},INV {b}\n" for a, b in VALUES)).left_out == {"b": "text"}


@pytest.mark.parametrize("name", ["", "...1", "Unnamed: 0.1"])
def test_saved_row_numbers_are_left_out_even_if_they_repeat(name):
    assert read(f"{name},a,b\n0,1.5,2000\n1,3.25,4100\n0,5,6500\n").values.tolist() == VALUES


@pytest.mark.parametrize(("result", "noticed"), [("", True), (0, True), (7, False)])
def test_formulas_without_results_are_named(result, noticed):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1.5, 2.5, 9.5])
        sheet.write(0, 1, "b")
        for row in 1, 2, 3:
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, result)
    assert (
        any("no stored results" in note for note in read(file.getvalue(), "t.xlsx").notes)
        == noticed
    )
    assert not read(workbook(s=[["a", "b"], [1.5, 0], [2.5, 0], [9.5, 0]]), "t.xlsx").notes


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('[\n {"a": 1}]', "t.json"),
        ('{"a":1,"b":2}\n' * 3, "t"),
        ("<table>", "t.xls"),
        (b"ARROW1\xff", "t.feather"),
    ],
)
def test_other_formats_are_named_as_such(content, name):
    with pytest.raises(ValueError, match="a format that is not read"):
        read(content, name)


def test_repeated_names_are_numbered_past_those_that_are_taken():
    assert unique_names(["a", "a", "a_2", " a", "a_2"]) == ["a", "a_3", "a_2", "a_4", "a_2_2"]
    assert unique_names(["a"] * 100_000)[-1] == "a_100000"
