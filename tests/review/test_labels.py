import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from sqlalchemy import func, select

from retally.audits.accounts import people
from retally.store import review
from tests.review.cast import CUT, NO_TICKET, Reviewer, cut_rows, on, one_database
from tests.support.studies import jsonl


@one_database
def test_the_queue_lists_each_failure_once_and_the_largest_stake_first(team):
    team.app.upload(jsonl(cut_rows(4, "beech")), audit=team.audit_id)
    groups = team.owner.get("/groups")
    told = [(g["progress"]["total"], g["runs"], round(g["stake"], 2)) for g in groups]
    assert told == [(10, 2, 1.3), (8, 1, 0.8), (2, 1, 0.2)]
    assert [group["elsewhere"] for group in groups] == [0, 2, 0]
    assert team.owner.get()["progress"]["total"] == 20

    # The two that also name a team that does not exist are not passed over with the rest.
    team.owner.label("harness_fault", group=team.owner.group(NO_TICKET)["key"])
    assert team.owner.group("legal")["progress"]["labelled"] == 0


def test_a_group_label_is_one_row_and_yields_to_labels_on_single_outputs(team):
    owner, key = team.owner, team.owner.group(CUT)["key"]
    first, second, *_ = owner.places(CUT)
    owner.label("model_fault", first)
    whole = owner.label("cut_off", group=key)
    later = owner.label("unsure", second)
    assert owner.outcomes(group=key) == ["model_fault", "unsure", *["cut_off"] * 4]
    with team.app.workspace.db.read() as connection:
        assert connection.scalar(select(func.count()).select_from(review.acts)) == 3
        assert connection.scalar(select(func.count()).select_from(review.listed_outputs)) == 0

    owner.undo(later)
    owner.label(None, first)
    assert owner.outcomes(group=key) == ["cut_off"] * 6
    team.member.undo(whole, expect=403)
    owner.undo(whole)
    owner.undo(whole, expect=409)
    assert owner.outcomes(group=key) == [None] * 6


def test_labels_outlast_counts_and_uploads_but_reach_no_output_that_nobody_saw(team):
    owner = team.owner
    cut, no_ticket = owner.group(CUT)["key"], owner.group(NO_TICKET)["key"]
    matrix = team.app.get(f"{owner.audit}/matrix")
    owner.label("cut_off", group=cut)
    owner.label("harness_fault", group=no_ticket)
    owner.label("model_fault", *owner.places("legal"))
    owner.post("/assignments", person="mia", group=cut)
    owner.comment("The cap is too low.", {"group": cut})
    assert team.app.get(f"{owner.audit}/matrix") == matrix

    team.amend()
    team.app.upload(jsonl(cut_rows(4, "beech")), audit=team.audit_id)
    assert owner.outcomes(group="recovered") == ["harness_fault"] * 8
    assert owner.group("legal")["progress"]["outcomes"] == {"model_fault": 2}
    assert owner.outcomes(group=cut) == ["cut_off"] * 6 + [None] * 4
    assert (owner.group(CUT)["assigned"], owner.group(CUT)["comments"]) == (["mia"], 1)

    # Someone who still has the first count on screen labels what they see.
    team.member.label("cut_off", group=cut, count=1)
    assert [len(output["opinions"]) for output in owner.outputs(group=cut)] == [2] * 6 + [0] * 4
    assert NO_TICKET in owner.page("/activity")


def test_simultaneous_labels_on_one_output_all_survive(team):
    place = team.owner.places(CUT)[0]
    reviewers = [team.owner, team.member, team.add("noor", "member"), team.add("olu", "member")]
    labels = ["harness_fault", "model_fault", "cut_off", "bad_reference"]
    together = Barrier(len(reviewers))

    def label(reviewer, name):
        together.wait()
        reviewer.label(name, place)
        return reviewer.outputs(show="labelled")[0]["mine"]

    with ThreadPoolExecutor(len(reviewers)) as pool:
        assert list(pool.map(label, reviewers, labels)) == labels
    [output] = team.owner.outputs(show="disputed")
    assert sorted(opinion["label"] for opinion in output["opinions"]) == sorted(labels)


def test_work_is_assigned_by_group_or_cell_and_counted_per_person(team):
    owner, member = team.owner, team.member
    cut = owner.places(CUT)
    by_cell = owner.post("/assignments", person="mia", run=cut[0][0])
    assert owner.post("/assignments", person="mia", run=cut[0][0]) == by_cell
    owner.post("/assignments", person="mia", group=owner.group("legal")["key"])
    member.label("cut_off", *cut[:2])
    assert [g["progress"]["total"] for g in member.get("/groups", view="mine")] == [6, 2]
    assert owner.get("/groups", view="mine") == []
    assert len(member.outputs(assigned="mia", show="open")) == 6
    mia = {"name": "mia", "labelled": 2, "assigned": 8, "assigned_done": 2}
    assert mia in owner.get()["people"]
    runs = owner.get("/runs")
    assert [(run["task"], run["progress"]["done"]) for run in runs] == [("triage", 0), ("quiz", 2)]

    owner.undo(by_cell)
    dealt = owner.post("/assignments/share", people=["mia", "owner"])
    assert [(act["text"], act["group_key"]) for act in dealt] == [
        ("owner", owner.group(NO_TICKET)["key"]),
        ("mia", owner.group(CUT)["key"]),
    ]


def test_labels_and_assignments_follow_a_change_of_name(team):
    place = team.owner.places(CUT)[0]
    team.owner.label("cut_off", place)
    team.owner.post("/assignments", person="owner", run=place[0])
    assert team.member.outputs(by="owner")
    people.rename(team.app.workspace, team.app.owner, "Ada")
    [output] = team.owner.outputs(by="Ada")
    assert (output["mine"], len(output["opinions"])) == ("cut_off", 1)
    assert len(team.owner.outputs(assigned="Ada")) == 6


@one_database
def test_a_viewer_sees_the_review_and_can_change_nothing(team):
    viewer, place = team.add("vic", "viewer"), team.owner.places(CUT)[0]
    team.member.label("cut_off", place)
    assert viewer.outcomes(show="labelled") == ["cut_off"]
    for path in ("", "/outputs", "/opinions", "/findings", "/activity"):
        assert 'hx-post="/audits' not in viewer.page(path)
    assert 'hx-post="/audits' in team.member.page()
    assert "data-label" not in viewer.page("/outputs")
    for path in ("/labels", "/settlements", "/comments", "/assignments", "/findings", "/mode"):
        viewer.post(path, expect=403)
    team.member.post("/settlements", expect=403, label="cut_off", outputs=[place])
    assert "no member" in team.owner.post("/assignments", 400, person="vic", run=place[0])["error"]


def test_a_label_that_cannot_be_used_is_refused_whole(team):
    owner, place = team.owner, team.owner.places(CUT)[0]
    elsewhere = team.app.imported(jsonl(cut_rows(3, "other")))
    foreign = team.app.get(f"/audits/{elsewhere}/review/runs")[0]["run_id"]
    assert "Choose from: harness_fault" in owner.label("mine", place, expect=400)["error"]
    owner.label("cut_off", expect=400)
    owner.label("cut_off", place, [place[0], 20], expect=404)
    owner.label("cut_off", place, [foreign, 0], expect=404)
    owner.label("cut_off", [2**70, -1], expect=404)
    owner.label("cut_off", group="no\0such", expect=404)
    owner.label("cut_off", place, check=1, expect=400)
    owner.label("unsure", place, check=1, expect=404)
    owner.label("cut_off", *[place] * 5001, expect=413)
    owner.comment("Hm.", on([foreign, 0]), expect=404)
    owner.post("/assignments", 404, person="mia", run=foreign)
    assert owner.get("/activity") == []


@one_database
def test_labels_go_into_exports_and_the_report(team_on):
    team = team_on(jsonl(cut_rows(2, "=HYPERLINK(1)")))
    first = team.owner.places(CUT)[0]
    team.owner.label("cut_off", group=team.owner.group(CUT)["key"])
    team.member.label("model_fault", first)
    told = [(r["item"], r["person"], r["by_group"], r["outcome"]) for r in team.owner.export()]
    assert told == [
        ("q0", "mia", False, "disputed"),
        ("q0", "owner", True, "disputed"),
        ("q1", "owner", True, "cut_off"),
    ]
    text = team.app.client.get(f"{team.owner.api}/labels/export").content.decode("utf-8-sig")
    assert [row["model"] for row in csv.DictReader(io.StringIO(text))] == ["'=HYPERLINK(1)"] * 3
    report = team.app.client.get(f"{team.owner.audit}/report").text
    assert "mia and owner labelled 2 of the 2 outputs" in report
    assert "1 was labelled only as part of a whole group" in report


@one_database
def test_only_a_label_that_bears_the_reading_out_becomes_a_guard(team):
    owner = team.owner
    legal, fixable = owner.places("legal")[0], owner.places(NO_TICKET)[0]
    owner.label("model_fault", legal)
    owner.label("harness_fault", fixable)
    assert "harness fault" in owner.post("/guards", 409, outputs=[legal, fixable])["error"]
    [guard] = owner.post("/guards", outputs=[legal])
    assert (guard["item"], guard["status"], guard["number"]) == ("T-8", "invalid", 2)


@one_database
def test_people_who_share_a_group_start_apart_unless_each_is_to_label_it_all(team):
    key = team.owner.group(CUT)["key"]
    for person in ("owner", "mia"):
        team.owner.post("/assignments", person=person, group=key)

    def starts():
        pages = (reviewer.page("/outputs", group=key) for reviewer in (team.owner, team.member))
        return [re.search(r'id="output" data-position="\d+-(\d+)', page)[1] for page in pages]

    assert starts() == ["0", "3"]
    team.member.label("cut_off", *team.owner.places(CUT)[3:])
    assert starts() == ["0", "0"]
    team.owner.post("/mode", independent=True)
    team.member.label("cut_off", team.owner.places(CUT)[0])
    assert starts() == ["0", "1"]


def test_a_review_travels_with_its_exported_audit(team):
    owner, app = team.owner, team.app
    owner.label("harness_fault", group=owner.group(NO_TICKET)["key"])
    team.member.label("cut_off", *owner.places(CUT)[:2])
    team.amend()
    owner.post("/mode", independent=True)
    assert app.client.get(f"/api/v1{owner.audit}/export").status_code == 409
    owner.post("/mode", independent=False)
    exported = app.client.get(f"/api/v1{owner.audit}/export").content
    copy = Reviewer(app.client, app.imported(("audit.zip", exported)))
    assert copy.get("/groups") == owner.get("/groups")
    assert copy.get()["progress"]["outcomes"] == {"harness_fault": 8, "cut_off": 2}


@one_database
def test_a_long_queue_comes_in_pages_and_the_cell_panel_assigns(team_on):
    team = team_on(jsonl(row for model in range(52) for row in cut_rows(1, f"m{model}")))
    first, second = (team.owner.page(cells=1, start=start) for start in (0, 50))
    assert [page.count('class="row-link"') for page in (first, second)] == [50, 2]
    assert "start=50" in first
    run = team.owner.get("/runs", start=51)[0]["run_id"]
    address = f"{team.owner.audit}/review/assignees?run={run}"
    for assigned in (True, False):
        team.app.client.post(address, data={"person": "mia"}).raise_for_status()
        assert ('title="mia"' in team.owner.page(f"/runs/{run}")) == assigned
