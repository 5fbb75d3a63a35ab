"""Delimited text as people save it: the clean file's result, or a message that names the cause."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fitbench import InputError, load

HEAD = "length,mass,kind\n"
BODY = "1.5,1200,a\n-2.25,30,b\n3,4500.5,a\n0.125,7,b\n8,9,a\n"
CLEAN = HEAD + BODY
X = [[1.5, 1200], [-2.25, 30], [3, 4500.5], [0.125, 7], [8, 9]]
FRAME = pd.read_csv(io.StringIO(CLEAN))
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LONG = "0.5,1,a\n2.5,3,b\n" * 5000  # longer than the part that the layout is learned from


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")

    def read(text, test=None, **options):
        (folder / "d.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        if test:
            options["test_data"] = folder / "test.csv"
            options["test_data"].write_bytes(test.encode())
        return load(folder / "d.csv", **options)

    return read


SAME = {
    "no header": BODY,
    "BOM": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": FRAME.to_string(index=False),
    "aligned with an index": FRAME.to_string(),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas, no header": EUROPEAN.partition("\n")[2],
    "decimal commas and spaces": EUROPEAN.partition("\n")[2].replace(";", " "),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("4500", "4.500"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("4500.5", '"4,500.5"'),
    "thousands spaces": EUROPEAN.replace("1200", "1\xa0200").replace("4500", "4 500"),
    "minus sign": CLEAN.replace("-", "−"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "blank rows": "\n\n" + CLEAN.replace("b\n", "b\n\n,,\n  \n") + "\n\n",
    "title": "Results\n\n" + CLEAN,
    "title with a comma": "Results, May 2024\n" + CLEAN,
    "padded title": "Results,,\nYear,2024,\n,,\n" + CLEAN,
    "title, no header": "Results\n" + BODY,
    "sep line": "sep=;\n" + EUROPEAN,
    "comments": "# made by hand, twice, in May\n# " + CLEAN,
    "savetxt": "# " + CLEAN.replace(",", " "),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "trailing delimiter in rows": HEAD + BODY.replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "pandas index": FRAME.set_axis([9, 4, 7, 1, 0]).to_csv(),
    "two-level index": FRAME.set_axis([[0, 0, 1, 1, 1], [*"vwxyz"]]).to_csv(),
    "tabs and spaces": CLEAN.replace(",", " ").replace("\n3 ", "\n\t3\t"),
    "pandas index twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "R row names": FRAME.set_axis(range(1, 6)).to_csv(sep=" ", index_label=False),
    "pandas' numbered header": "0,1,2\n" + BODY,
    "numbered features": "0,1,kind\n" + BODY,
    "years": "2019,2020,label\n" + BODY,
    "duplicate names": "x,x,kind\n" + BODY,
    "totals": CLEAN + "10.375,5746.5,Total\n",
    "totals under numbers": CLEAN + "\nTotal:,5746.5,\n",
    "bare totals": CLEAN + "10.375,5746.5,\n",
    "footnotes": CLEAN + "\nSource: the lab, 2024\n(5 rows)\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_variation_gives_the_clean_result(read, text):
    data = read(text)
    assert data.X.tolist() == X and data.y.tolist() == list("ababa") and data.name == "d.csv"


REFUSED = [
    ("", "empty"),
    (" \n\n", "empty"),
    (HEAD, "no rows"),
    (HEAD + "1,2,a\n", "1 row; at least 2"),
    ("1\n2\n3\n", "no column to learn from"),
    (CLEAN.encode("utf-16"), "save it as CSV UTF-8"),
    (CLEAN.replace("b", "é").encode("cp1252"), "save it as CSV UTF-8"),
    (CLEAN.replace(",b", ",a"), "one class"),
    ("Title\n\n" + CLEAN.replace("30", "oops"), "row 5, column 'mass': 'oops'.*--missing drop"),
    (CLEAN.replace("30", ""), "row 3, column 'mass': the value is missing.*--missing mean"),
    (CLEAN.replace("30", "NA"), "row 3, column 'mass': the value is missing"),
    (CLEAN.replace("30", "-inf"), "row 3, column 'mass': the value is infinite"),
    (CLEAN.replace("30,b", "30,"), "row 3, column 'kind': the value is missing"),
    (CLEAN.replace("30,b", "30,#N/A"), "row 3, column 'kind': the value is missing"),
    (CLEAN.replace("30", '"3,5"'), "row 3, column 'mass'.*--decimal"),
    (CLEAN.replace("30,", ""), "row 3 has 2 cells where the table has 3"),
    (CLEAN.replace("1200", "1,200"), "row 2 has 4 cells"),
    (CLEAN.replace("4500", "4,500"), "row 4 has 4 cells"),
    (CLEAN + "1,2\n", "row 7 has 2 cells"),
    (CLEAN.replace("30", '"30'), "row 3 "),
    ("x,kind\n" + BODY, "row 2 has 3 cells where the table has 2"),
    ("x,kind\n" + BODY.replace(",a", ",1,a").replace(",b", ",2,b"), "row 2 has 4 cells"),
    (CLEAN.replace("4500.5,a", "1230,Subtotal"), "row 4, column 'kind'.*row of totals"),
    (CLEAN + CLEAN, "row 7, column 'length': 'length'"),
    (HEAD + "cm,kg,text\n" + BODY, "row 2, column 'length': 'cm'"),
    (HEAD + LONG + "1,2,a,b\n" + BODY, "row 10002 has 4 cells"),
    (HEAD + LONG + "1,2,a,b,c,d\n" + BODY, "row 10002 has 6 cells"),
    (HEAD + LONG + "1,2,a,,c\n" + BODY, "row 10002 has 5 cells"),
    (HEAD + LONG + "1,a\n" + BODY, "row 10002 has 2 cells"),
    (HEAD + LONG + "1,x,a\n" + BODY, "row 10002, column 'mass': 'x'"),
    (HEAD + LONG + '1,"2,a\n' + BODY, "row 10002 opens a quote"),
    ('x,t\n"1,200",0.5e0\n"3,400",1\n'.replace("0.5e0", "0"), "1,200 may be.*--decimal"),
    ("x;t\n1.200;0\n3.400;1\n", "row 2, column 1: 1.200 may be.*--decimal"),
    ("x,t\n5%,0\n5%,1\n7%,1\n", "row 2, column 'x': '5%' is not a plain number"),
    ("2019,2020,kind\n" + BODY, "--header yes"),
    ("2019,2020,2021\n5,3,0\n2,9,1\n", "--header yes"),
    ("oops" + BODY[3:], "--header no"),
    ("id,x,t\n7,1,0\n8,2,1\n9,2,1\n", "row 2, column 'id'.*identifier.*--drop id"),
    ("who,x,t\nAl,1,0\nBo,2,1\nCy,2,1\nDi,3,0\n", "row 2, column 'who'.*--drop who"),
    ("x,empty,t\n1,,0\n2,,1\n", "'empty' has no values; pass --drop empty"),
    ("label,x,class\n0,1,0\n1,2,1\n", "may be 'label' .1. or 'class' .3.; pass --target"),
    ("x,y,kind\n" + BODY, "may be 'y' .2. or 'kind' .3."),
    ("t,x,t\n0,1,0\n1,2,1\n", "pass --target"),
    ("x,stars\n" + "1,3\n2,4\n3,5\n" * 3, "--task classify or --task regress"),
    ("x,t\n" + "1,0\n2,1\n" * 3 + "3,oops\n", "row 8, column 't': 'oops'"),
    ("x,t\n" + "1,0\n2,1\n" * 3 + "3,NA\n", "row 8, column 't': the value is missing"),
    ("x,when\n" + "".join(f"{n},day {n}\n" for n in range(40)), "too many for classes"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=range(len(REFUSED)))
def test_fault_is_refused_in_one_line(read, text, message):
    with pytest.raises(InputError, match=f"^d.csv: .*{message}") as refusal:
        read(text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["10", "9", "-1"], [-1, 9, 10]),
        (["01", "1", "002"], ["01", "1", "002"]),
        (["1.10", "1.1", "+2"], ["1.1", "1.10", "+2"]),
        (["NA", "None", "EU"], ["EU", "NA", "None"]),
        (["TRUE", "FALSE"], ["FALSE", "TRUE"]),
        (["<=50", ">50", "été"], ["<=50", ">50", "été"]),
    ],
)
def test_labels_keep_their_spelling(read, labels, classes):
    data = read("x,t\n" + "".join(f"1,{label}\n" for label in labels * 2), task="classify")
    assert data.classes.tolist() == classes and list(map(str, data.y)) == labels * 2


def test_one_label_written_two_ways_is_one_class(read):
    assert read("x,t\n1,1\n2,1.0\n3,0\n4,0.000000e+00\n").y.tolist() == [1, 1, 0, 0]
    assert read("x,t\n1,é\n2,e\u0301\n3, b\n4,b \n").y.tolist() == ["é", "é", "b", "b"]


def test_a_late_label_keeps_its_spelling(read):
    data = read("x,t\n" + "0.12345,1\n0.54321,2\n" * 5000 + "0.5,01\n")
    assert data.classes.tolist() == ["01", "1", "2"] and "look alike" in " ".join(data.notes)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ("0 1", "classify"),
        ("2 4 4 2", "classify"),
        ("1 2 3 1 2 3", "classify"),
        ("1 2 many many", "classify"),
        ("25 45 65", "regress"),
        ("0.5 1 0.5 1", "regress"),
    ],
)
def test_task_is_inferred_where_clear(read, values, task):
    assert read("x,t\n" + "".join(f"1,{value}\n" for value in values.split())).task == task


@pytest.mark.parametrize("target", ["MASS", " mass", 2, "2", -2])
def test_target_by_name_or_position(read, target):
    data = read(CLEAN, target=target)
    assert data.target == "mass" and data.y.tolist() == [row[1] for row in X]
    assert data.X.tolist() == [[1.5, 0], [-2.25, 1], [3, 0], [0.125, 1], [8, 0]]


def test_usual_name_beats_the_last_column(read):
    assert read("Label,x\n0,5\n1,6\n").X.tolist() == [[5], [6]]
    with pytest.raises(InputError, match="no column '0'; choose length, mass, kind, or a position"):
        read(CLEAN, target=0)


def test_flags_settle_what_is_ambiguous(read):
    assert read("2019,2020,kind\n" + BODY, header="yes").X.tolist() == X
    assert len(read("0,1,a\n0.5,1.5,b\n" * 3, header="no").X) == 6
    assert read("x;t\n1.200;0\n3;1\n", decimal="comma").X[0, 0] == 1200
    assert read("x;t\n1.200;0\n3;1\n", decimal="point").X[0, 0] == 1.2
    assert read("id,x,t\n7,1,0\n8,2,1\n9,2,1\n", drop="ID").X.tolist() == [[1], [2], [2]]
    assert read("n,t\n10,0\n9,1\n5+,1\n", categorical="n").X.tolist() == [
        [0, 1, 0],
        [1, 0, 0],
        [0, 0, 1],
    ]


def test_missing_values_are_dropped_or_filled(read):
    text = "x,z,t\n1,1,a\n,2,b\n5,oops,a\n3,inf,b\n3,6,b\n90,90,\n"
    dropped, filled = read(text, missing="drop"), read(text, missing="mean")
    assert dropped.X.tolist() == [[1, 1], [3, 6]] and dropped.y.tolist() == ["a", "b"]
    assert "Dropped 4 rows with a missing value: 3, 4, 5, 7." in dropped.notes
    assert filled.X.tolist() == [[1, 1], [3, 2], [5, 3], [3, 3], [3, 6]]
    with pytest.raises(InputError, match="'5 kg' is not a plain number"):
        read(text.replace("oops", "5 kg"), missing="mean")


def test_what_was_done_is_noted(read):
    rows = "".join(f"{n},{n},{colour},{n % 2}\n" for n, colour in enumerate(["red", "NA"] * 3))
    notes = " ".join(read(f"My title\n,x,colour,t\n{rows}Total,15,,\n").notes)
    for part in "My title", "row 9, a row of totals", "row index", "'colour': NA, red", "classify":
        assert part in notes


@pytest.mark.parametrize("last", ["8,9,average", "NA,9,a", ",,a", "oops,,b"])
def test_a_row_of_data_is_no_title_or_footer(read, last):
    assert len(read(",,a\n" + BODY, missing="mean").X) == 6
    assert len(read(CLEAN + last, missing="mean").X) == 6


def test_numbers_among_words_in_a_long_column(read):
    """pandas reads in chunks, and gives such a column as a mix of floats and text."""
    rows = "1,234;a\n2,5;b\n" * 140_000
    data = read(f"x;t\n{rows}1.234;a\n")
    assert data.X[[0, -3, -1], 0].tolist() == [1.234, 1.234, 1234]


@pytest.mark.parametrize("width", [2, 40])
def test_late_surprises_in_narrow_and_wide_files(read, width):
    """Text columns are asked of pandas in two ways, by the width."""
    start = "0.5," * width
    usual = f"{start}1\n{start}2\n" * (12000 // width)
    data = read(f"{usual}\n  \n{start} 01\n{start}\nNone,{start[4:]}2\n \n", missing="drop")
    assert data.y[-3:].tolist() == ["1", "2", "01"] and (data.X == 0.5).all()
    assert any(note.startswith("Dropped 2 rows") for note in data.notes)
    assert read(f"{start}NA\n{start}EU\n" * 2).classes.tolist() == ["EU", "NA"]


TRAIN = "x,code,t\n1,01,a\n3,b,b\n,c,a\n5,b,b\n"


@pytest.mark.parametrize(
    "test", ["x,code,t\n7,01,b\n,02,z\n", "T,extra,CODE,x\nb,0,01,7\nz,0,02,\n", "7,01,b\n,02,z\n"]
)
def test_test_file_is_matched_to_the_training_file(read, test):
    data = read(TRAIN, test, missing="mean")
    split = data.holdout(0)
    assert split.given and split.X_train is data.X
    assert split.X_test.tolist() == [[7, 1, 0, 0], [3, 0, 0, 0]]
    assert split.y_test.tolist() == [1, -1]
    assert "count as wrong, in 1 row: z" in data.notes[-1]


def test_test_file_takes_the_training_scale_and_decimal_mark(read):
    split = read("x\tt\n0,0\t0\n2,0\t1\n", "x\tt\n1.001\t1,0\n", standardize=True).holdout(0)
    assert split.X_test.tolist() == [[1000]] and split.y_test.tolist() == [1]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("length,kind\n1,a\n", "needs exactly one column 'mass'"),
        ("length,mass\n1,2\n", "needs exactly one column 'kind'"),
        ("1,a\n2,b\n", "has 2 columns and the training data has 3"),
        (HEAD + "1,2,0\n1,2,1\n", r"no test label \(0, 1\) is among the training labels \(a, b\)"),
        (HEAD + "1,2,a\n1,,b\n", "row 3, column 'mass'"),
    ],
)
def test_test_file_that_does_not_match(read, test, message):
    with pytest.raises(InputError, match=f"^test.csv: .*{message}"):
        read(CLEAN, test)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), max_size=6),
    labels=st.lists(
        st.from_regex(r'[a-z][a-zé0-9 ,;"|\t\n]{0,5}[A-Z]', fullmatch=True),
        min_size=2,
        max_size=2,
        unique=True,
    ),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]),
    header=st.booleans(),
    index=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_round_trip(read, rows, labels, style, header, index, ending, quoting):
    frame = pd.DataFrame([(0.5, -1.25), *rows, (2.5, 0.75), (0.1, 7.5)], columns=["u", "v"])
    frame["kind"] = np.resize(labels, len(frame))
    layout = {"header": header, "index": index and header, "lineterminator": ending}
    data = read(frame.to_csv(sep=style[0], decimal=style[1], quoting=quoting, **layout))
    assert_array_equal(data.X, frame[["u", "v"]])
    assert data.y.tolist() == frame["kind"].tolist()


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.sampled_from([*',;"\n\t #a1.', ""])), max_size=5
    )
)
def test_damaged_text_gives_data_or_a_reason(read, edits):
    text = CLEAN
    for at, new in edits:
        text = text[:at] + new + text[at + 1 :]
    try:
        data = read(text)
    except InputError as error:
        assert "cannot read it" not in str(error)  # the words of an unforeseen exception
    else:
        assert np.isfinite(data.X).all() and len(data.X) == len(data.y)


@pytest.mark.parametrize("late", ["aaa", "aaaa", "a" * 8, "a" * 40, "é", "éé", "éééé", "aééééé"])
def test_a_long_label_far_down_the_file_keeps_its_spelling(read, late):
    assert read(f"{HEAD}{LONG}1,2,{late}\n3,4,{late}z\n").y[-2:].tolist() == [late, f"{late}z"]


@pytest.mark.parametrize("low", [0, -1, -128, -129, -(2**15) - 1])
@pytest.mark.parametrize("high", [127, 128, 255, 256, 2**15, 2**16, 2**40])
def test_whole_numbers_keep_their_values(read, low, high):
    data = read(f"a,y\n{low},{high}\n{high},{low}\n5,7\n", task="regress")
    assert (data.X[:, 0].tolist(), data.y.tolist()) == ([low, high, 5], [high, low, 7])


def test_a_label_in_another_encoding_far_down_the_file_is_refused(read):
    with pytest.raises(InputError, match="not UTF-8"):
        read(f"{HEAD}{LONG * 9}1,2,é\n".encode("latin-1"))
