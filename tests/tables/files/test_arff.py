import arff
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errorbar.errors import InvalidInput, TooLarge
from errorbar.limits import Limits

HEADER = """% A comment, with 'commas, and a quote
@RELATION 'a trial'

@attribute 'true label'\t{ 'not spam' , spam, 'it\\'s'} % the class
@ATTRIBUTE\tid integer
@attribute score REAL [0, 1]
@attribute day date "yyyy-MM-dd HH:mm"
@attribute note string
@Data
"""
ROWS = """spam,007,0.5,"2024-01-01 10:00",'50%, or so' % checked
% another comment

'it\\'s', 12345678901234567890, ?, ?, '?'
?\t3\t1.234\t?\t'a b'
{1 4, 4 x}
"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_kind_of_attribute_and_row_is_read(upload, end):
    table = upload((HEADER + ROWS).replace("\n", end))
    assert (table.layout.file_type, table.layout.format) == ("arff", "csv")
    assert table.texts("true label") == ["spam", "it's", None, "not spam"]
    assert table.texts("id") == ["007", "12345678901234567890", "3", "4"]
    assert table.numbers("score") == [0.5, None, 1.234, 0]
    assert table.texts("day")[:3] == ["2024-01-01 10:00", None, None]
    assert table.texts("note") == ["50%, or so", "?", "a b", "x"]


def test_the_weights_of_rows_become_a_column(upload):
    table = upload("@relation r\n@attribute y {a,b}\n@data\na,{2.5}\nb\n{0 b}, {3}\n")
    assert (table.texts("y"), table.numbers("instance_weight")) == (["a", "b", "b"], [2.5, 1, 3])
    assert "`weights`" in table.layout.warnings[0].message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "spam,1,0.5\n", "Line 10 .* one value for each attribute"),
        (HEADER + "{9 1}\n", "Line 10 .* one value for each attribute"),
        (HEADER + ROWS + "ham,1,0.5,?,'%s'\n", "Line 16 .* does not list"),
        (HEADER + "spam,1,0.5,?,'open\n", "Line 10 .* cannot be read"),
        (HEADER + "spam,1,0.5,?,'\\ud800'\n", "Line 10 .* cannot be read"),
        (HEADER.replace("string", "relational"), "Line 8 .* has a type"),
        (HEADER.replace("note", "id") + ROWS, 'named "id"'),
        (HEADER.replace("@Data", ""), "no @data line"),
        (HEADER, "no rows"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_line(upload, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        upload(text)


def test_sparse_rows_count_in_full_before_any_is_read(upload):
    attributes = "".join(f"@attribute a{number} numeric\n" for number in range(3000))
    assert upload(f"@relation r\n{attributes}@data\n{{}}\n", Limits(max_rows=1)).rows == 1
    with pytest.raises(TooLarge, match="ERRORBAR_MAX_CELLS"):
        upload(f"@relation r\n{attributes}@data\n{{oops\n" + "{}\n" * 100_000)


def test_any_text_that_is_written_as_arff_comes_back(upload):
    cell = st.text("a,'\"\\%{}?\t\n é", max_size=5).map(lambda text: f"x {text}x")

    @settings(max_examples=30, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.tuples(cell, cell), min_size=1, max_size=4))
    def check(rows):
        attributes = [("text", "STRING"), ("y", sorted({label for _, label in rows}))]
        table = upload(arff.dumps({"relation": "r", "attributes": attributes, "data": rows}), encoding="utf-8")
        assert list(zip(table.texts("text"), table.texts("y"), strict=True)) == rows

    check()
