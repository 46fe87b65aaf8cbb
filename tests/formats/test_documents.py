import json
import math
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Struct

from retally.errors import InputError, LimitError
from retally.formats import documents
from retally.formats.archives import unpack
from retally.limits import Limits
from tests.formats.uploads import stored

VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text('"\\[]{}\n\u2028é\ud800x'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('"\\]{a'), inner),
    max_leaves=12,
)


class Reply(Struct):
    text: str
    score: float = 0.0


@contextmanager
def member_of(folder, content):
    with unpack(stored(folder, {"f.json": content}), Limits()) as unpacked:
        yield unpacked.files["f.json"]


def depth_of(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


def test_lines_split_on_line_feeds_only_and_keep_odd_text(tmp_path):
    content = '\ufeff{"text": "a\u2028b\x85", "score": NaN}\r\n\r\n{"text": "\\ud800\\u0000"}'
    with member_of(tmp_path, content) as member:
        (one, first), (three, second) = documents.lines(member, Reply)
    assert (one, first.text, three, second.text) == (1, "a\u2028b\x85", 3, "\ud800\0")
    assert math.isnan(first.score)


@settings(max_examples=60)
@given(values=st.lists(VALUES, max_size=4), padding=st.integers(65_490, 65_530))
def test_streamed_array_equals_the_loaded_one_wherever_a_buffer_ends(
    tmp_path_factory, values, padding
):
    document = {"before": "x" * padding, "rows": values, "after": [1]}
    with member_of(tmp_path_factory.getbasetemp(), document) as member:
        assert [value for _, value in documents.items(member, ["rows"])] == values
        assert documents.outline(member, ["rows"]) == document | {"rows": None}


@given(VALUES)
def test_depth_is_counted_exactly_and_not_inside_strings(value):
    data = json.dumps([[value]]).encode()
    depth = depth_of(value) + 2
    assert documents.decode(data, "f", Limits(max_json_depth=depth)) == [[value]]
    with pytest.raises(LimitError, match="max_json_depth"):
        documents.decode(data, "f", Limits(max_json_depth=depth - 1))


@pytest.mark.parametrize(
    ("content", "reader"),
    [
        ('{"text": "a"}\n\n{"text": \n', documents.lines),
        ('[\n{"text": "a"},\n{"text" "b"}]', documents.items),
        ('[\n{"text": "a"},\n{"text": "b', documents.items),
        ('[\n{"text": "a"}\n] x', documents.items),
        ('[\n{"text": "a"},\n{"text" "b"}]', documents.load),
        ('{"text": "a"}\n\n{"text": 3}', lambda member: documents.lines(member, Reply)),
        (b'{}\n{}\n{"text": "\xe9"}', documents.lines),
    ],
)
def test_error_names_file_and_line(tmp_path, content, reader):
    with (
        member_of(tmp_path, content) as member,
        pytest.raises(InputError, match=r"f\.json, line 3"),
    ):
        list(reader(member))
