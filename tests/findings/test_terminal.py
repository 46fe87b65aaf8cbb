import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from retally.cli import main
from tests.findings.cast import capped_rows, ticketed
from tests.support.studies import FILL_TICKET, jsonl, quiz_rows


@pytest.fixture
def audit(tmp_path):
    def run(files, *options):
        for name, content in files:
            path = tmp_path / "runs" / name.rpartition("/")[2]
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return CliRunner(env={"COLUMNS": "80"}).invoke(main, ["audit", str(path.parent), *options])

    return run


def flat(result):
    return " ".join(result.stdout.split())


def test_it_shows_what_was_read_the_cells_and_the_findings(audit):
    result = audit([jsonl([*capped_rows(), *quiz_rows(40, seed=3)]), ("notes.pdf", b"%PDF-1.4")])
    assert result.exit_code == 0
    text = flat(result)
    assert text.startswith("80 outputs, 2 runs, 2 models, 1 task Read 1 file")
    assert re.search(r"Passed over 1 file: \S*notes.pdf: ", text)
    right = sum(row["harness_score"] for row in capped_rows()) / 40
    assert f"corvane 40 60% {right:.3f} {right:.3f} {right:.3f} to {right + 0.4:.3f} high" in text
    assert re.search(r"HIGH Reasoning used up the cap .* 16 of 40 outputs .* Next: ", text)
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_rules_are_suggested_and_marked_as_unregistered_once_given(audit, tmp_path):
    assert 'type = "fill-from-metadata"' in flat(audit(ticketed()))
    (tmp_path / "rules.toml").write_text(FILL_TICKET)
    text = flat(audit(ticketed(), "--rules", str(tmp_path / "rules.toml")))
    assert "1 added rule, UNREGISTERED" in text
    assert "birch 10 80% 0.000 0.600" in text


def test_users_text_is_neither_markup_nor_control_codes(audit):
    result = audit([jsonl(capped_rows("[red]m[/]:smile:\x1b[2J\nHIGH\u202e\ud800"))])
    assert "[red]m[/]:smile:\\x1b[2J HIGH\\u202e\\ud800" in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("cut", "codes"), [(0, [0, 0, 0]), (1, [0, 0, 1]), (5, [0, 1, 1]), (40, [1, 1, 1])]
)
def test_fail_on_exits_with_1_from_that_severity_up(audit, cut, codes):
    loss = {
        "output": "So the",
        "finish_reason": "length",
        "harness_answer": None,
        "harness_score": 0,
    }
    rows = [row | loss if n < cut else row for n, row in enumerate(quiz_rows(100))]
    results = [audit([jsonl(rows)], "--fail-on", level) for level in ("high", "medium", "low")]
    assert [result.exit_code for result in results] == codes
    assert all(("No findings." in result.stdout) == (not cut) for result in results)


def test_json_is_printed_without_loading_rich(tmp_path):
    name, content = jsonl(quiz_rows(3))
    (tmp_path / name).write_bytes(content)
    script = (
        "import sys; from retally.cli import main; main(standalone_mode=False); "
        "sys.exit('rich' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "audit", tmp_path / name, "--json"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.startswith(b"{")
