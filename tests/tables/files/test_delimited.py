import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errorbar.errors import ErrorbarError, InvalidInput

LABELS = ["não", "coração", "não", "não", "coração", "não"]
SCORES = [0.25, 1250.5, 0.125, 3.0, 0.75, 0.5]
LINES = ["diagnóstico,score", *(f"{label},{score}" for label, score in zip(LABELS, SCORES, strict=True))]
CLEAN = "\n".join(LINES) + "\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "grouped thousands": EUROPEAN.replace("1250", "1.250"),
    "thousands in quotes": CLEAN.replace("1250.5", '"1,250.5"'),
    "decimal commas in quotes": "".join('"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled windows line ends": CLEAN.replace("\n", "\r\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows code page": EUROPEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Results of the trial\n\n" + CLEAN,
    "title padded by a spreadsheet": "Results;\n;\n" + EUROPEAN,
    "title as wide as the table": "Results, second trial\n" + CLEAN,
    "title wider than the table": "Results, second trial, all sites, 2024\n\n" + CLEAN,
    "title with commas over semicolons": "Results, second trial, all sites\n" + EUROPEAN,
    "comment lines": "# exported 2024-05-01\n# by the lab\n" + CLEAN,
    "separator hint for excel": "sep=;\n" + EUROPEAN,
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n", 3) + "  \n,\n,\n",
    "spaces round cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "spaces round quotes": "".join('"' + line.replace(",", '" , "') + '"\n' for line in LINES),
    "single quotes": "".join("'" + line.replace(",", "','") + "'\n" for line in LINES),
    "separator after every row": CLEAN.replace("\n", ",\n"),
    "separator after data rows only": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "two files joined": "\n".join([*LINES[:4], LINES[0], *LINES[4:]]),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(upload, saved):
    table = upload(saved)
    assert table.names == ["diagnóstico", "score"]
    assert table.texts("diagnóstico") == LABELS
    assert table.numbers("score") == SCORES
    assert table.summary["score"] == ("number", 0)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["здоровый", "больной"]),
        ("cp1250", ["złośliwy", "łagodny"]),
        ("cp932", ["良性の腫瘍", "悪性の腫瘍"]),
        ("cp949", ["정상", "불량"]),
    ],
)
def test_windows_code_pages_keep_their_letters(upload, encoding, words):
    text = "label;score\n" + "".join(f"{word};0,5\n" for word in words * 10)
    assert upload(text.encode(encoding)).texts("label") == words * 10


def test_the_encoding_can_be_named_where_a_few_letters_mislead_its_detection(upload):
    assert upload("label,score\n합격,1\n불합격,0\n".encode("cp949"), encoding="cp949").texts("label") == [
        "합격",
        "불합격",
    ]


def test_a_first_accent_far_down_the_file_decides_the_encoding(upload):
    assert upload("label,score\n" + "yes,0.5\n" * 40_000 + "não,0.1\n").texts("label")[-1] == "não"


def test_what_was_used_is_reported(upload):
    layout = upload(gzip.compress(("Trial\n\n" + EUROPEAN + ";\n").encode("utf-16"))).layout
    assert (layout.format, layout.gzip, layout.encoding) == ("csv", True, "utf-16")
    assert (layout.separator, layout.decimal, layout.header_row, layout.skipped_rows) == (";", ",", 3, 1)


def test_options_override_what_would_be_inferred(upload):
    assert upload("a,b\né,1\n", encoding="cp1252").texts("a") == ["Ã©"]
    assert upload("a,b:c\n1,2:3\n", separator=":").names == ["a,b", "c"]
    assert upload("a,b\nc,d\ne,f\n", header_row=2).names == ["c", "d"]
    assert upload("a,b\n'x',1\n'y',2\n", quote='"').texts("a") == ["'x'", "'y'"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",label,score\n0,a,0.5\n1,b,0.25\n2,a,0.1\n", ["column_1", "label", "score"]),
        (",score\n0,0.5\n1,0.25\n2,0.1\n", ["column_1", "score"]),
        ("Title\nlabel,0,1\na,0.5,0.5\nb,0.25,0.75\na,0.1,0.9\n", ["label", "0", "1"]),
        ("label,0,1\n1,0.5,0.5\n0,0.25,0.75\n1,0.1,0.9\n", ["label", "0", "1"]),
        ("truth,guess\ncat,dog\nfox,owl\nbee,ant\n", ["truth", "guess"]),
        ("truth,guess\n\ncat,dog\ndog,dog\ndog,dog\n", ["truth", "guess"]),
        ("Trial two, all sites\n\ntruth,guess\ncat,dog\ndog,dog\ncat,dog\n", ["truth", "guess"]),
        ("Study,A\nSite,B\n\nid,truth\np1,cat\np2,cat\np3,dog\n", ["id", "truth"]),
        ("label,score\nrare,NA\nb,0.5\nb,0.25\nb,0.1\n", ["label", "score"]),
        ("label,score\nb,oops\nb,0.5\na,0.25\nb,0.1\n", ["label", "score"]),
        ("Rows,3\nid,label,score\n1,a,0.5\n2,b,0.25\n3,a,0.1\n", ["id", "label", "score"]),
        ("score\n0.5\n0.25\n0.1\n", ["score"]),
        ('"true\nlabel", *\na,1\nb,2\na,3\n', ["true label", "*"]),
    ],
)
def test_the_header_is_told_from_titles_and_from_data(upload, text, names):
    table = upload(text)
    assert table.names == names
    assert table.rows >= 3


def test_a_file_without_a_header_loses_no_row(upload):
    text = "yes,0.5\nno,0.25\nyes,0.75\n"
    with pytest.raises(InvalidInput, match="`header_row` to 1"):
        upload(text)
    assert upload(text, header_row=0).numbers("column_2") == [0.5, 0.25, 0.75]


def test_a_row_of_totals_needs_the_callers_word(upload):
    text = CLEAN + "Total,1255.125\n\n"
    with pytest.raises(InvalidInput, match="`footer_rows`"):
        upload(text)
    assert upload(text, footer_rows=1).numbers("score") == SCORES
    assert upload(text, footer_rows=0).rows == 7


@pytest.mark.parametrize("cell", ['5" disk', 'said "no"', "a\x00b"])
def test_stray_characters_stay_in_their_cell(upload, cell):
    assert upload(f"label,score\nx,1\n{cell},2\ny,3\nx,4\n").texts("label") == ["x", cell, "y", "x"]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("", {}, "empty"),
        ("label,score\n", {}, "no rows"),
        ("label,label\na,b\nc,d\n", {}, 'named "label"'),
        ("a,b\n" + "x,1\n" * 60 + "x,1,2\n", {}, "Line 62 has 3 cells"),
        ("score\n0,5\n0,25\n0,75\n", {}, "`separator`"),
        ('a,b\nx,1\n"y,2\nz,3\n', {"separator": ","}, "line 3 does not end"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", {}, "xls format"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "cut short"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not valid utf-8"),
        (CLEAN, {"encoding": "zip"}, "not a known encoding"),
        (CLEAN, {"header_row": 50}, "Row 50 is empty"),
        (CLEAN, {"sheet": "Data"}, "no meaning for a csv"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(upload, data, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        upload(data, **options)


def test_any_cells_that_the_csv_module_writes_come_back(upload):
    cell = st.text(st.sampled_from("ab0.,;\t\"'\n é"), max_size=6).map(lambda text: f"x{text}x")

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.tuples(cell, cell), min_size=1, max_size=5), st.sampled_from(",;\t"))
    def check(rows, separator):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([("first", "second"), *rows])
        table = upload(text.getvalue(), separator=separator, header_row=1, encoding="utf-8")
        assert list(zip(table.texts("first"), table.texts("second"), strict=True)) == rows

    check()


def test_jumbled_text_is_read_or_refused_and_never_crashes(upload):
    @settings(max_examples=120, derandomize=True, deadline=None, database=None)
    @given(st.text(st.sampled_from("a1.,;\t\"'\n\r\x00 \\{~"), max_size=30), st.sampled_from([None, 0, 2]))
    def check(text, header_row):
        try:
            table = upload(text, header_row=header_row)
        except ErrorbarError:
            return
        assert table.rows == table.stored.rows > 0

    check()
