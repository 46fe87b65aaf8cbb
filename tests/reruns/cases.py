"""A run under a tight cap, and the steps of re-running it through the API."""

from tests.support.studies import jsonl

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40))


def capped_rows(n=8, **fields):
    """Every second reply is cut while thinking. The key is A, and the finished ones say so."""
    for item in range(n):
        cut = item % 2
        yield {
            "model": "alder",
            "task": "quiz",
            "item": f"q{item}",
            "level": "hard" if cut else "easy",
            "prompt": f"Question {item}. Which is it?",
            "choices": ["A", "B", "C"],
            "reference": "A",
            "output": "<think>Let me weigh the first" if cut else "<think>Easy.</think>Answer: A",
            "finish_reason": "length" if cut else "stop",
            "output_tokens": 64 if cut else 9,
            "max_tokens": 64,
            "harness_score": 1 - cut,
            **fields,
        }


class Case:
    """One audit with one run. `client` is signed in, and `settle` lets its jobs finish."""

    def __init__(self, client, audit_id, settle):
        self.client, self.audit_id, self.settle = client, audit_id, settle
        self.page = f"/audits/{audit_id}"
        self.run_id = self.get("/matrix")["cells"][0]["run_id"]
        self.endpoint = None

    @classmethod
    def of(cls, app, rows=None, *files, **fields):
        audit_id = app.imported(jsonl(rows or capped_rows()), *files, **fields)
        return cls(app.client, audit_id, app.finish_jobs)

    def get(self, path, **parameters):
        reply = self.client.get(f"/api/v1{self.page}{path}", params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def post(self, path, **body):
        reply = self.client.post(f"/api/v1{self.page}{path}", json=body)
        assert reply.status_code < 300, reply.text
        return reply.json()

    def send_to(self, url, provider="compatible", **fields):
        form = {"name": f"{provider} box", "provider": provider, "url": url, **fields}
        reply = self.client.post("/api/v1/endpoints", json=form)
        assert reply.status_code == 201, reply.text
        self.endpoint = reply.json()["id"]
        return self

    def plan(self, **wishes):
        return self.post(f"/runs/{self.run_id}/rerun/plan", endpoint=self.endpoint, **wishes)

    def start(self, **wishes):
        return self.post(f"/runs/{self.run_id}/rerun", endpoint=self.endpoint, **wishes)["id"]

    def state(self, rerun_id):
        return self.get(f"/reruns/{rerun_id}")

    def settled(self, rerun_id):
        self.settle()
        return self.state(rerun_id)

    def rerun(self, **wishes):
        return self.settled(self.start(**wishes))

    def go_on(self, rerun, how="continue"):
        return self.settled(self.post(f"/reruns/{rerun['id']}/{how}")["id"])

    def new_cell(self, rerun):
        assert rerun["state"] == "done", rerun["error"]
        return next(c for c in self.get("/matrix")["cells"] if c["run_id"] == rerun["new_run_id"])

    def after(self, rerun):
        """The new status and answer of each output, in order."""
        items = self.get(f"/reruns/{rerun['id']}/items")["items"]
        return [(item["after"]["status"], item["after"]["answer"]) for item in items]


def doubts(rerun):
    return {c["subject"]: c for c in rerun["result"]["checks"] if c["level"] != "clear"}
