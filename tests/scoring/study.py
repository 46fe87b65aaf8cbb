"""The risk-register study of the corpus, as runs and outputs."""

import json
import zipfile
from dataclasses import dataclass

from retally.contracts import Contract, SemanticMetric, read_output
from retally.outputs import UNNAMED, Output, Run, Verdict
from retally.reading import RuleSet
from retally.scoring import assess

METRIC = SemanticMetric(list="risks", text=("description", "mitigation"), category="category")


@dataclass
class Study:
    contract: Contract
    rules: RuleSet
    runs: list

    def read(self):
        return [
            [read_output(output, run, self.contract, self.rules) for output in outputs]
            for run, outputs in self.runs
        ]

    def assess(self, readings, embedder):
        return [
            assess(outputs, read, run, self.contract, embedder)
            for (run, outputs), read in zip(self.runs, readings, strict=True)
        ]


def load_study(corpus):
    folder = corpus / "risk-register"
    with zipfile.ZipFile(folder / "study.zip") as archive:
        files = {
            name: json.loads(archive.read(name))
            for name in archive.namelist()
            if name.endswith(".json")
        }
    cells = {}
    for name, row in files.items():
        if name.startswith("results/raw_outputs/"):
            error = row["parse_error"]
            cells.setdefault((row["model_version"], row["prompt_strategy"]), []).append(
                Output(
                    item=row["project_id"],
                    text=row["raw_response_text"] or "",
                    reference=files[f"data/ground_truth/{row['project_id']}.json"],
                    verdicts={UNNAMED: Verdict(None, row["parsed_risks"], error, not error)},
                )
            )
    return Study(
        Contract(kind="json", schema=files["prompts/output_schema.json"], metric=METRIC),
        RuleSet.from_toml((folder / "rules.toml").read_text()),
        [
            (Run(model=model, variant=variant, name="study", format="test"), outputs)
            for (model, variant), outputs in cells.items()
        ],
    )
