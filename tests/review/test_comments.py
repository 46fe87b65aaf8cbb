from hypothesis import given
from hypothesis import strategies as st

from retally.audits.counts import find_count
from retally.audits.review.findings import standings
from retally.web import marking, passages
from tests.review.cast import CUT, cut_rows, on, one_database
from tests.support.studies import jsonl

AWKWARD = "<script>alert(1)</script> \0 \ud83d"


def test_a_comment_keeps_its_author_passage_and_every_character(team_on):
    team = team_on(jsonl(cut_rows(2, output=f"😀 {AWKWARD} and")))
    first, second = team.owner.places(CUT)
    act = team.member.comment(AWKWARD, on(first), passage=[2, 10])
    [comment] = team.owner.get("/comments", **on(first))["comments"]
    assert (comment["author"], comment["text"], comment["quote"]) == ("mia", AWKWARD, "<script>")
    assert team.owner.get("/comments", **on(second))["comments"] == []
    for page in (team.owner.page("/outputs"), team.owner.page("/activity")):
        assert "&lt;script&gt;alert" in page and "<script>alert" not in page

    team.member.comment("Past the end.", on(first), passage=[2, 99], expect=400)
    team.member.comment(" \n", on(first), expect=400)
    team.member.comment("x" * 10_001, on(first), expect=413)
    team.member.comment("On what?", {}, expect=400)
    team.member.undo(team.owner.comment("Mine.", on(second)), expect=403)
    team.owner.undo(act)
    assert team.owner.get("/comments", **on(first))["comments"] == []
    assert "alert" not in team.member.page("/activity")


@given(
    st.lists(st.sampled_from(["a", "\r\n", "\r ", "\0", "\ud83d ", "😀"]), min_size=1), st.data()
)
def test_a_passage_survives_the_way_to_the_page_and_back(parts, data):
    start = data.draw(st.integers(0, len(parts) - 1))
    stop = data.draw(st.integers(start + 1, len(parts)))
    text, passage = "".join(parts), (len("".join(parts[:start])), len("".join(parts[:stop])))
    on_page = passages.for_page(marking.mark(text, None), passage)
    assert passages.from_page(text, on_page) == passage


def findings_of(reviewer):
    return {known["key"]: known for known in reviewer.get("/findings")}


def test_a_dismissed_finding_recedes_until_it_reaches_new_cells(team):
    owner = team.owner
    assert (
        "reason" in owner.post("/findings", 400, finding="truncation", state="dismissed")["error"]
    )
    owner.post("/findings", 404, finding="invented", state="confirmed")
    team.member.post("/findings", finding="truncation", state="dismissed", reason="On purpose.")
    owner.comment("Agreed.", {"finding": "truncation"})
    team.amend()
    standing = findings_of(owner)["truncation"]["standing"]
    told = standing["state"], standing["author"], standing["reason"], standing["outgrown"]
    assert told == ("dismissed", "mia", "On purpose.", False)
    assert "Agreed." in owner.page("/standing", finding="truncation")
    assert standings(find_count(team.app.access(team.audit_id)))["truncation"].recedes

    team.app.upload(jsonl(cut_rows(30, "beech")), audit=team.audit_id)
    assert findings_of(owner)["truncation"]["standing"]["outgrown"]
    assert not standings(find_count(team.app.access(team.audit_id)))["truncation"].recedes
    owner.post("/findings", finding="truncation", state="open")
    assert findings_of(owner)["truncation"]["standing"] is None


@one_database
def test_a_finding_that_an_amendment_removed_stays_findable_as_resolved(team):
    owner, key = team.owner, "floor"
    owner.post("/findings", finding=key, state="confirmed")
    owner.post("/findings", 400, finding=key, state="resolved", entry=1)
    entry = team.amend()
    known = findings_of(owner)[key]
    assert (known["count"], known["standing"]["state"]) == (1, "resolved")
    assert known["standing"]["entry"] == entry
    assert "No longer raised" in owner.page("/findings")
    assert f"ledger entry {entry}" in owner.page("/standing", finding=key)

    owner.post("/findings", finding="missed-answers", state="resolved", entry=entry)
    assert findings_of(owner)["missed-answers"]["standing"]["state"] == "resolved"
