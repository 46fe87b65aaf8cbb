import re

import pytest

from tests.review.cast import CUT, on, one_database, places_of, recovered_rows
from tests.support.studies import jsonl


@one_database
def test_the_owner_settles_disagreements_and_the_labels_stay(team):
    owner, member, key = team.owner, team.member, team.owner.group(CUT)["key"]
    places = owner.places(CUT)
    owner.label("cut_off", *places[:3])
    owner.label("model_fault", places[3])
    owner.label("cut_off", group=key)
    member.label("cut_off", places[0])
    member.label("unsure", places[1])
    member.label("model_fault", *places[2:5])
    assert places_of(owner.outputs(show="disputed")) == [places[2], places[4]]
    agreement = owner.get("/agreement")
    # Three units with 3 + 3 votes and one unlike pair: 1 - 5 * 2 / 18.
    assert agreement["by_output"] == {"outputs": 3, "unanimous": 2, "alpha": pytest.approx(4 / 9)}
    assert agreement["with_groups"] == {"outputs": 4, "unanimous": 2, "alpha": 0.125}

    settlement = owner.post("/settlements", label="harness_fault", group=key)
    assert owner.outcomes(show="settled") == ["harness_fault"] * 2
    assert owner.outcomes(group=key)[3] == "model_fault"
    assert owner.get("/agreement") == agreement | {"disputed": 0, "settled": 2}
    owner.undo(settlement)
    assert owner.get("/agreement") == agreement


@one_database
def test_independent_mode_hides_what_others_said_everywhere_until_yours_is_in(team):
    owner, member, viewer = team.owner, team.member, team.add("vic", "viewer")
    key = owner.group(CUT)["key"]
    first = owner.places(CUT)[0]
    member.post("/mode", 403, independent=True)
    owner.post("/mode", independent=True)
    member.label("bad_reference", group=key)
    member.label("bad_reference", first)
    member.comment("A telltale remark.", on(first))
    member.comment("A telltale view.", {"group": key})

    def seen_by(reviewer):
        run, position = first
        data = [reviewer.get(path) for path in ("", "/groups", "/runs", "/outputs", "/activity")]
        data += [reviewer.get("/comments", **subject) for subject in (on(first), {"group": key})]
        data += [reviewer.outputs(show="bad_reference"), reviewer.export()]
        pages = [reviewer.page(path) for path in ("", "/opinions", "/activity", f"/runs/{run}")]
        pages += [reviewer.page(path, **on(first)) for path in ("/marks", "/said")]
        pages += [reviewer.page("/rows"), reviewer.page(f"/outputs/{run}/{position}")]
        # The buttons and the help that follow name every label.
        pages.append(reviewer.page("/outputs", group=key).partition("<footer")[0])
        for address in (f"{owner.audit}/report", f"/api/v1{owner.audit}/runs/{run}/outputs.csv"):
            pages.append(reviewer.client.get(address).raise_for_status().text)
        return [re.findall("bad.reference|telltale", str(each)) for each in data + pages]

    for reviewer in (owner, viewer):
        assert not any(seen_by(reviewer))
    assert sum(map(bool, seen_by(member))) == 19
    assert owner.get()["progress"] == {"total": 16, "labelled": 6, "done": 0, "outcomes": {}}
    owner.post("/settlements", 409, label="cut_off", outputs=[first])

    owner.label("cut_off", first)
    assert owner.outcomes(group=key) == ["disputed", *[None] * 5]
    assert [output["hidden"] for output in owner.outputs(group=key)] == [0, 1, 1, 1, 1, 1]
    assert len(owner.get("/comments", **on(first))["comments"]) == 1
    assert owner.get("/comments", group=key) == {"comments": [], "hidden": 1}
    assert [each["hidden"] for each in owner.get("/activity", person="mia")] == [1, 0, 0, 1]

    owner.post("/mode", independent=False)
    assert viewer.outcomes(group=key) == ["disputed", *["bad_reference"] * 5]


def test_a_spot_check_is_seeded_and_estimates_how_often_the_reader_is_wrong(team_on):
    team = team_on(jsonl(recovered_rows(200)))
    owner = team.owner
    checks = [owner.post("/checks", size=20, seed=seed)["number"] for seed in (7, 7, 8)]
    sample, again, other = (places_of(owner.outputs(check=check)) for check in checks)
    assert sample == again != other
    assert sample != sorted(sample) and len(set(map(tuple, sample))) == 20

    check = checks[-1]
    undrawn = next(place for place in sample if place not in other)
    owner.label("read_rightly", undrawn, check=check, expect=400)
    owner.label("read_rightly", *other[2:], check=check)
    owner.label("read_wrongly", *other[:2], check=check)
    result = owner.get("/checks")[0]
    assert (result["judged"], result["wrong"], result["recovered"]) == (20, 2, 200)
    low, high = result["interval"]
    assert 0.01 <= low < 0.1 < high < 0.32
    assert owner.get()["progress"]["labelled"] == 0
    assert "2 of 20 judged were read wrongly" in owner.page("/opinions")

    team.member.label("read_wrongly", other[2], check=check)
    disputed = owner.get("/checks")[0]
    assert disputed["undecided"] == 1
    assert disputed["interval"][0] == low and disputed["interval"][1] > high
    owner.post("/mode", independent=True)
    assert team.member.get("/checks")[0]["judged"] == 1


@one_database
def test_there_is_no_spot_check_without_recovered_outputs(team):
    assert "nothing to check" in team.owner.post("/checks", 409)["error"]
