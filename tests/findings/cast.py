"""Runs with something wrong, and ways to read the pages about them."""

import html
import json
import re

import pytest

from tests.support.studies import jsonl, quiz_rows, triage

HOSTILE = '<a href="//x.invalid">=1+1</a></script>[bold]$x$'

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def capped_rows(model="corvane", topic="logic"):
    """Forty outputs. The sixteen of one topic spent the whole cap on reasoning."""
    for n, row in enumerate(quiz_rows(40, model, seed=3, max_tokens=256, topic="maps")):
        row |= {"output_tokens": 40 + 5 * n, "reasoning": "Let me see.", "reasoning_tokens": 20}
        if n < 16:
            row |= {"output": "", "finish_reason": "length", "topic": topic}
            row |= {"output_tokens": 256, "reasoning_tokens": 256}
            row |= {"harness_answer": None, "harness_score": 0}
        yield row


def ticketed():
    """The triage run with each ticket among its metadata, from which a rule can be suggested."""
    (name, content), *others = triage()
    rows = [row | {"ticket": row["item"]} for row in map(json.loads, content.splitlines())]
    return [jsonl(rows, name), *others]


def perfect_rows(model="alder", n=40):
    for row in quiz_rows(n, model):
        key = row["reference"]
        yield row | {"output": f"Answer: {key}", "harness_answer": key, "harness_score": 1}


def words(page):
    text = re.sub(r"<script.*?</script>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(text).split())


def links(page):
    """Each link's words and address."""
    found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', page, re.DOTALL)
    return [(words(label), html.unescape(href)) for href, label in found]


def figures(page):
    pattern = r'class="plot".*?<script type="application/json">(.*?)</script>'
    return [json.loads(each) for each in re.findall(pattern, page, re.DOTALL)]


def cells(app, audit):
    return {cell["model"]: cell for cell in app.get(f"/audits/{audit}/matrix")["cells"]}


def cell_address(app, audit, model):
    return f"/audits/{audit}/runs/{cells(app, audit)[model]['run_id']}"


def shown(app, address):
    """How many outputs the list at this address holds."""
    return int(re.search(r"(\d+) / \d+ shown", words(app.client.get(address).text)).group(1))
