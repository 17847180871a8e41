import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headcam.errors import HeadcamError
from headcam.typed import LINE, read_typed

COLUMNS = {"start": ["start", "onset"], "size": ["size"], "name": ["name"]}
NAMES = ["Zoë", "free play", "=1+1", "<b>", 'a,"b"', "a;b", "007"]
ROWS = st.lists(
    st.tuples(st.integers(0, 2_000_000), st.integers(-99_999, 99_999), st.sampled_from(NAMES)),
    min_size=1,
    max_size=6,
)
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "mark": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "empty": st.sampled_from([[], [[]], [["", "", ""]]]),
        "title": st.sampled_from([[], [["Visit 2, start of term"]], [["Name", "Ann"], []]]),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "as_clock": st.booleans(),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "table.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_typed(path, COLUMNS, **options)

    return read


def saved(rows, separator, mark, encoding, case, empty, title, ending, as_clock, quoting):
    """The file, and the line of each row."""
    lines, numbers = [*title, [case(heading) for heading in COLUMNS]], []
    for centiseconds, hundredths, name in rows:
        minutes, rest = divmod(centiseconds, 6000)
        clock = f"{minutes // 60}:{minutes % 60:02}:{rest / 100:05.2f}"
        cells = [clock if as_clock else f"{centiseconds / 100:.2f}", f"{hundredths / 100:.2f}"]
        lines += [*empty, [*(cell.replace(".", mark) for cell in cells), name]]
        numbers.append(len(lines))
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows(lines + empty)
    return text.getvalue().encode(encoding), numbers


@given(ROWS, STYLES)
def test_a_table_reads_the_same_however_it_was_saved(read, rows, style):
    content, lines = saved(rows, **style)
    table = read(content)
    assert table.seconds("start") == pytest.approx([row[0] / 100 for row in rows])
    assert table.numbers("size") == pytest.approx([row[1] / 100 for row in rows])
    assert table.texts("name") == [row[2] for row in rows]
    assert table.cells[LINE].to_list() == lines


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("Onset (ms)", "90000"), ("start_min", "1.5"), ("start [µs]", "9e7"), ("start", "0:1:30")],
)
def test_a_heading_may_give_the_unit(read, heading, cell):
    assert read(f"{heading},size,name\n{cell},1,a").seconds("start") == pytest.approx([90])


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("1:30,1,a", "minutes or hours"),
        ('"1,250",1,a', "decimals or thousands"),
        ('1.250,"3,5",a', "decimals or thousands"),
        ("1,5,2,a", "more cells"),
        ("soon,1,a", "Give seconds"),
        ("0:61:00,1,a", "Give seconds"),
        ("inf,1,a", "Give seconds"),
        (",1,a", "Give seconds"),
        ('1,1,"a\n2,2,b', "not closed"),
        ('1,1,"a\n2,2,b\n3,3,"c"', "not closed"),
    ],
)
def test_what_is_ambiguous_names_its_line(read, row, problem):
    with pytest.raises(HeadcamError, match=rf"table\.csv, line 5: .*{problem}"):
        read(f"Title\nstart,size,name\n\n0,1,a\n{row}\n").seconds("start")


@pytest.mark.parametrize(
    "content", ["start;size;name\n1,250;1;a", "start\tsize\tname\n1,250\t0,5\ta"]
)
def test_three_decimals_are_decimals_where_the_table_shows_it(read, content):
    assert read(content).seconds("start") == pytest.approx([1.25])


def test_a_point_between_semicolons_may_group_thousands(read):
    with pytest.raises(HeadcamError, match=r"line 3: .*decimals or thousands"):
        read("start;size;name\n900;1;a\n1.400;1;a").seconds("start")
    assert read("start;size;name\n1.4000;1;a").seconds("start") == pytest.approx([1.4])


def test_own_columns_show_their_decimal_mark_too(read):
    table = read("start\tsize\tname\tKg\n1\t1\ta\t3,250\n2\t2\tb\t3,5", keep_others=True)
    assert table.numbers("kg") == pytest.approx([3.25, 3.5])


def test_missing_numbers_and_flags(read):
    table = read("start,size,name\n1,NA,Yes\n2,,0.0\n3,4,\n")
    np.testing.assert_equal(table.numbers("size", may_lack=True), [np.nan, np.nan, 4])
    np.testing.assert_equal(table.flags("name"), [1, 0, np.nan])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "no row of headings"),
        (b"start,name\n1,a", "headings with 'size'"),
        (b"start,size,Size,name", "line 1: two columns"),
        ("start,size,name\n1,1,Zoë".encode("cp1252"), "Save it as CSV UTF-8"),
    ],
)
def test_an_unusable_table_says_why(read, content, problem):
    with pytest.raises(HeadcamError, match=problem):
        read(content)


@given(st.text('01.,;:"\t\r\n -e\0x', max_size=40))
def test_any_text_gives_finite_times_or_advice(read, text):
    try:
        assert np.isfinite(read(f"start,size,name\n{text}").seconds("start")).all()
    except HeadcamError as error:
        if "table.csv, line" not in str(error):
            raise
