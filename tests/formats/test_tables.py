"""The same rows, however they were saved, give the same outputs."""

import json

import pytest

from retally.errors import InputError
from tests.formats.uploads import delimited, grid, jsonl, parquet, read, workbook

ROWS = [
    {"model": "ash", "id": 1, "answer": "B", "response": 'Well, "B";\nyes, é.', "score": 1.0},
    {"model": "ash", "id": 2, "answer": "C", "response": "", "score": 0.0},
    {"model": "ash", "id": 3, "answer": "A", "response": "  NA ", "score": 0.5},
]
CSV = delimited(ROWS)
HEADER, BODY = CSV.split("\n", 1)
BY_COLUMN = {name: [row[name] for row in ROWS] for name in ROWS[0]}
BARE = [{name: value for name, value in row.items() if name != "model"} for row in ROWS]

FORMS = {
    "plain.csv": CSV,
    "mark.csv": "\ufeff" + CSV,
    "utf16.tsv": delimited(ROWS, "\t").encode("utf-16"),
    "semicolons.csv": delimited(ROWS, ";").replace("0.5", "0,5"),
    "stated.csv": "sep=;\n" + delimited(ROWS, ";"),
    "tabs.csv": delimited(ROWS, "\t"),
    "capitals.CSV": f"{HEADER.upper().replace(',', ' , ')}\r\n{BODY}",
    "title.csv": f"Results, March,,,\nExported by me\n,,,,\n{HEADER}\n\n{BODY},,,,\n",
    "total.csv": f"{CSV}Total,6,,,1.5\n",
    "joined.csv": f"{CSV}{HEADER}\n",
    "book.xlsx": workbook({"Sheet1": grid(ROWS)}),
    "title.xlsx": workbook({"Notes": [["Read me"]], "Data": [[], ["Results"], [], *grid(ROWS)]}),
    "merged.xlsx": workbook({"Sheet1": grid(ROWS)}, merged=["A2:A4"]),
    "offset.xlsx": workbook({"Data": [[], *([None, *r] for r in grid(ROWS))]}, merged=["B3:B5"]),
    "table.parquet": parquet(ROWS),
    "parquet-by-content": parquet(ROWS),
    "lines.jsonl": jsonl(ROWS),
    "lines.json": jsonl(ROWS),
    "lines.txt": jsonl(ROWS),
    "headed.jsonl": jsonl([{"started": "today"}, *ROWS, {"accuracy": 0.5}]),
    "array.json": ROWS,
    "array.jsonl": json.dumps(ROWS, indent=1),
    "series.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": {"config": {"model": "ash"}, "accuracy": 0.5, "data": {"results": BARE}},
    "large.json": {"model": "ash", "log": ["x" * 999] * 1200, "results": BARE},
    "keyed.json": {row["id"]: {k: v for k, v in row.items() if k != "id"} for row in ROWS},
    "columns.json": BY_COLUMN,
    "pandas.json": {name: dict(enumerate(values)) for name, values in BY_COLUMN.items()},
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_outputs(tmp_path, name):
    (run,) = read(tmp_path, {name: FORMS[name]})
    assert run.names == ("ash", "", "")
    assert [(o.item, o.reference, o.text, o.verdicts[""].score) for o in run.outputs] == [
        (str(row["id"]), row["answer"], row["response"], row["score"]) for row in ROWS
    ]


def test_origin_is_the_line_on_which_a_row_starts(tmp_path):
    (run,) = read(tmp_path, {"r.csv": CSV})
    assert [o.origin for o in run.outputs] == [f"r.csv, line {line}" for line in (2, 4, 5)]


def test_origin_in_a_workbook_is_the_row_that_a_spreadsheet_shows(tmp_path):
    (run,) = read(tmp_path, {"r.xlsx": FORMS["offset.xlsx"]})
    assert run.outputs[0].origin == "r.xlsx, sheet Data, row 3"


def test_single_column_of_prose_is_not_split_at_its_commas(tmp_path):
    (run,) = read(tmp_path, {"r.csv": 'output\n"a, b; c"\nd; e\nf\n'})
    assert run.texts == ["a, b; c", "d; e", "f"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv", CSV.encode("cp1252"), "r.csv is not UTF-8"),
        ("r.csv", CSV + 'ash,4,A,"cut sho', "r.csv, line 6: a quoted cell"),
        ("r.csv", CSV + "ash,4,A,one, two,1\n", "line 6 has 6 cells"),
        ("r.csv", CSV + "ash,4,A,x,fine\n", "line 6: `score` is 'fine'"),
        ("r.xlsx", FORMS["book.xlsx"][:-99], "r.xlsx is damaged"),
        ("r.parquet", FORMS["table.parquet"][:-99], "r.parquet is damaged"),
        ("r.jsonl", jsonl([*ROWS, {"id": 4}]), 'r.jsonl, line 4: no "response" field'),
        ("r.jsonl", '{"response": \n' + jsonl(ROWS), r"r.jsonl, line \d: this is not valid"),
    ],
    ids=range(8),
)
def test_faulty_results_are_refused_even_beside_good_ones(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"good.csv": CSV, name: content})
