"""An audit in which every feature has been used. `say` gives the text of each field."""

import base64
import json
from typing import NamedTuple

from retally.audits.accounts import invitations, people
from tests.accounts.cast import PASSWORD
from tests.formats.harnesses import samples
from tests.formats.uploads import PNG, zipped
from tests.support.studies import jsonl, quiz_rows


class History(NamedTuple):
    audit: int
    texts: list[str]
    """The raw text of every output that was uploaded."""


def typed(text):
    """As far as UTF-8 can carry it: a form, a TOML file or a file's name holds no surrogate."""
    return text.encode(errors="ignore").decode()


def toml(text):
    return json.dumps(typed(text), ensure_ascii=False)


def quiz(say, model, seed):
    """Two slices, of which one is mostly cut off, and outputs of every status."""
    picture = "data:image/png;base64," + base64.b64encode(PNG).decode()
    cut = {"output": f"{say('cut')} and then", "finish_reason": "length", "output_tokens": 64}
    oddities = [
        {"output": f"<think>{say('thought')}</think>Answer: A", "images": [picture]},
        {"output": "", "error": say("error")},
        {"output": say("output") + "\r\n", "finish_reason": say("finish")},
        {"output": "Answer: Z", "harness_answer": say("answer")},
        {"harness_answer": None, "harness_error": say("parser"), "harness_score": 0},
    ]
    for at, row in enumerate(quiz_rows(40, model, seed)):
        row |= {
            "task": say("quiz"),
            "variant": say("variant"),
            "item": say(f"q{at}"),
            "prompt": [{"role": "user", "content": say(f"prompt{at}")}],
            "choices": {label: say(f"option{label}") for label in "ABCD"},
            "reasoning": say("reasoning"),
            "output_tokens": 20 + at,
            "max_tokens": 64,
            say("topic"): say("hard" if at % 2 else "easy"),
        }
        if at < len(oddities):
            row |= oddities[at]
        elif at % 2 and seed:
            row |= cut | {"harness_answer": None, "harness_score": 0}
        yield row


def forms(say):
    """JSON outputs that lack a key, or give it under another name, and their schema."""
    key, teams = typed(say("key")), [typed(say("billing")), typed(say("network"))]
    schema = {
        "type": "object",
        "additionalProperties": False,
        "required": ["ticket", key],
        "properties": {"ticket": {"type": "string"}, key: {"enum": teams}},
    }
    answers = [{key: teams[at % 2]} for at in range(8)]
    answers += [{"ticket": "T", key: say("legal")}] * 2 + [
        {"ticket": "T", say("other"): teams[0]}
    ] * 2
    rows = [
        {
            "model": say("alder"),
            "task": typed(say("forms")),
            "item": say(f"T{at}"),
            "reference": {key: teams[0], "ticket": say(f"T{at}")},
            "output": f"Here:\n{json.dumps(answer)}",
            "harness_error": say("parser"),
            "harness_score": 0,
        }
        for at, answer in enumerate(answers)
    ]
    return rows, schema


def words(say):
    for at in range(4):
        answer = {"reference": say("reference"), "output": f"Answer: {say(f'guess{at}')}"}
        yield {"model": say("alder"), "task": say("words"), "item": at, **answer}


def scored_log(say):
    """A harness's log, for what Retally's own input lacks: scorers and settings."""
    text = json.dumps(samples.inspect())
    for name in ("choice", "acme/small", "metals", "chemistry", "cot", "END", "Timed out"):
        text = text.replace(json.dumps(name), json.dumps(say(name[:4])))
    return json.loads(text)


def send(client, method, path, body=None, **options):
    content = body if body is None or isinstance(body, str) else json.dumps(body)
    reply = client.request(method, f"/api/v1{path}", content=content, **options)
    assert reply.is_success, (path, reply.text)
    return reply.json()


def upload_study(app, say):
    form_rows, schema = forms(say)
    tables = [*(list(quiz(say, say(m), n)) for n, m in enumerate(("alder", "birch"))), form_rows]
    tables.append(list(words(say)))
    name = typed(say("file")).replace("/", "").replace("\0", "")
    files = dict(jsonl(rows, f"{name}{at}.jsonl") for at, rows in enumerate(tables))
    spec = f"""
        [[task]]
        name = {toml(say("forms"))}
        kind = "json"
        schema = "schema.json"
        metric = {{ name = "json", field = {toml(say("key"))} }}
    """
    files |= {"schema.json": schema, "retally.toml": spec, f"{name}.txt": "Passed over."}
    audit = app.imported((f"{name}.zip", zipped(files | scored_log(say))))
    return History(audit, [row["output"] for rows in tables for row in rows])


def add_colleague(app, audit, say):
    name = "".join(filter(str.isprintable, say("person")))[:64]
    client = app.client_of(None)
    secret = invitations.invite(app.workspace, None, typed(say("note")), as_admin=False)
    reply = client.post(f"/join/{secret}", data={"name": name, "password": PASSWORD})
    assert reply.status_code == 200, reply.text
    person = people.named(app.workspace, name)
    send(app.client, "PUT", f"/audits/{audit}/members/{person.id}", {"role": "member"})
    return client, person


def rerun(app, home, run, say):
    wishes = {"model": say("asked"), "scope": "all"}
    send(app.client, "POST", f"{home}/runs/{run}/rerun", wishes)
    message = {"role": "assistant", "content": json.dumps({"answer": "A"})}
    body = {"object": "chat.completion", "model": say("served")}
    body["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
    batch = app.client.get(f"/api/v1{home}/reruns/1/batch")
    keys = [json.loads(line)["custom_id"] for line in batch.content.splitlines()]
    results = [{"custom_id": key, "response": {"status_code": 200, "body": body}} for key in keys]
    return jsonl(results, "results.jsonl")


def live_through(app, say):
    history = upload_study(app, say)
    audit, home = history.audit, f"/audits/{history.audit}"
    colleague, person = add_colleague(app, audit, say)
    send(app.client, "PATCH", home, {"name": say("audit")})
    cells = app.get(f"{home}/matrix")["cells"]
    run = next(cell["run_id"] for cell in cells if cell["model"] == say("birch"))

    rules = f"""
        reason = {toml(say("why"))}
        rule = [
            {{ type = "fill-from-metadata", key = "ticket", from = "item" }},
            {{ type = "key-synonym", key = {toml(say("key"))}, synonym = {toml(say("other"))} }},
            {{ type = "answer-cue", cue = {toml(say("cue"))} }},
        ]
    """
    send(colleague, "POST", f"{home}/amendments", rules)
    app.finish_jobs()
    change = {"task": say("words"), "reason": say("wrong"), "references": {"0": say("guess0")}}
    send(app.client, "POST", f"{home}/contract-changes", change)
    app.finish_jobs()
    guard = {"run_id": run, "position": 3, "reason": say("guard")}
    send(colleague, "POST", f"{home}/guards", guard)

    review = f"{home}/review"
    for client, label in ((app.client, "cut_off"), (colleague, "model_fault")):
        send(client, "POST", f"{review}/labels", {"label": label, "outputs": [[run, 5], [run, 2]]})
    comment = {"text": say("comment"), "passage": [0, len(say("output"))]}
    send(colleague, "POST", f"{review}/comments", comment, params={"output": f"{run}-2"})
    send(app.client, "POST", f"{review}/assignments", {"person": person.name, "run": run})
    send(app.client, "POST", f"{review}/checks", {"size": 5, "seed": 1})
    app.imported(rerun(app, home, run, say), audit=audit)
    finding = app.get(f"{review}/findings")[-1]["key"]
    ruling = {"finding": finding, "state": "dismissed", "reason": say("ruling")}
    send(app.client, "POST", f"{review}/findings", ruling)
    send(app.client, "POST", f"{home}/verify")
    app.finish_jobs()
    return history


def raw_texts(app, audit):
    """Of every output, as the download of each gives it."""
    runs = {cell["run_id"]: cell["n"] for cell in app.get(f"/audits/{audit}/matrix")["cells"]}
    places = (f"runs/{run}/outputs/{at}" for run, n in runs.items() for at in range(n))
    return [app.client.get(f"/audits/{audit}/{place}/raw").content for place in places]
