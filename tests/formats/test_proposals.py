from retally import codec
from retally.formats import Proposal, Spec, propose
from retally.formats.spec import TaskSpec
from retally.limits import Limits
from tests.formats.uploads import jsonl, read, stored


def proposal_of(folder, files, spec=None):
    proposal = propose(stored(folder, files), spec and Spec.from_toml(spec), Limits())
    return codec.decode(codec.encode(proposal), Proposal)


def test_doubt_comes_with_real_rows_and_the_columns_to_pick_from(tmp_path):
    (group,) = proposal_of(tmp_path, {"r.csv": "question,answer\nWhy?,Because\n"}).groups
    assert (group.source.files, group.columns) == ("r.csv", ["question", "answer"])
    assert (group.rows, group.options["output"]) == ([["Why?", "Because"]], ["answer"])
    assert "output or the reference" in group.doubts[0]


def test_rows_show_no_keys_and_survive_lone_surrogates(tmp_path):
    row = {"output": "\ud800", "config": {"api_key": "sk-secret", "max_tokens": 5}}
    row["base_url"] = "https://host.test/v1?key=sk-secret"
    proposal = proposal_of(tmp_path, {"r.jsonl": jsonl([row])})
    assert "config.max_tokens" in proposal.groups[0].columns
    assert b"sk-secret" not in codec.encode(proposal)


def test_offered_table_of_references_can_be_picked_as_it_is(tmp_path):
    files = {
        "r.jsonl": jsonl([{"item": "a", "output": "4"}, {"item": "b", "output": "5"}]),
        "key.csv": "id,code,solution\n1,a,4\n2,b,6\n",
        "other.csv": "id,answer\nx,1\ny,2\n",
    }
    proposal = proposal_of(tmp_path, files)
    (offer,) = proposal.reference_tables
    assert (offer.matched, offer.items, proposal.tasks[0].referenced) == (2, 2, 0)
    proposal.spec.tasks = [TaskSpec(references=offer.table)]
    assert [o.reference for o in read(tmp_path, files, proposal.spec)[0].outputs] == ["4", "6"]


def test_faulty_spec_is_reported_beside_a_fresh_proposal(tmp_path):
    spec = '[source.fields]\noutput = "reponse"'
    proposal = proposal_of(tmp_path, {"r.csv": "id,response\n1,a\n"}, spec)
    assert "Did you mean `response`" in proposal.problem
    assert proposal.spec.sources[0].fields.output == "response"
