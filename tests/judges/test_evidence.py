import json
import unicodedata

import pytest

from pentad.judges.entailment.evidence import (
    EVIDENCE_BYTES,
    IndexedSource,
    cut_to_size,
    select_evidence,
)
from pentad.judges.entailment.reading import Reader, Reading
from pentad.text.terms import terms

FILLER = " ".join(f"Parcel {n} left the depot on time." for n in range(200))


def select(claim, *sources):
    return select_evidence([claim], [IndexedSource(text) for text in sources])


class Stand:
    """In a model's place: `rule` is given the evidence and the claim."""

    size_of = staticmethod(len)

    def __init__(self, rule):
        self.rule = rule

    def read(self, evidence, question, claims):
        found = self.rule(" ".join(sentence for _, sentence in evidence), claims[0][1])
        return None if found is None or len(claims) > 1 else [Reading(found)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1,200.50", "1200.5"),
        ("twelve", "12"),
        ("Sept. 03", "3rd September"),
        ("the cats", "Cat"),
        ("Lloró", "lloro"),
        ("부산", unicodedata.normalize("NFD", "부산")),
    ],
)
def test_spellings_of_one_thing_match(one, other):
    assert terms(one)
    assert set(terms(one)) <= set(terms(other))


def test_different_numbers_do_not_match():
    assert len(set(terms("1 10 100 1.5 15 0"))) == 6


def test_short_sources_are_read_whole():
    assert select("Anything.", "One. Two.", "", "Three.") == [
        (0, "One."),
        (0, "Two."),
        (2, "Three."),
    ]


def test_each_hop_is_found_wherever_it_lies():
    crowded = " ".join(f"Ana was born before parcel {n}." for n in range(200))
    evidence = select(
        "The Douro runs through the city where Ana was born.",
        f"{crowded} Ana was born in the city of Porto.",
        f"{FILLER} The Douro crosses Porto. {FILLER}",
    )
    assert (0, "Ana was born in the city of Porto.") in evidence
    assert evidence[-1] == (1, "The Douro crosses Porto.")
    assert len(" ".join(sentence for _, sentence in evidence)) <= EVIDENCE_BYTES


def test_of_sentences_that_match_alike_the_earliest_that_fit_are_taken():
    long = "A parcel left the depot " + "very " * 20 + "late."
    chosen = select_evidence(
        ["Parcel 150 left the depot."], [IndexedSource(f"{long} {FILLER}")], 110
    )
    assert [text for _, text in chosen] == [
        f"Parcel {n} left the depot on time." for n in (0, 1, 150)
    ]


def test_a_pronoun_brings_the_sentence_before_it():
    evidence = select("The architect won a medal.", f"{FILLER} Ana is here. She won a medal.")
    assert evidence == [(0, "Ana is here."), (0, "She won a medal.")]


def test_korean_evidence_is_found_under_other_endings():
    filler = " ".join(f"{n}번 소포가 출발했다." for n in range(200))
    assert select("환불은 일주일 걸린다", f"{filler} 환불에는 일주일이 걸립니다.") == [
        (0, "환불에는 일주일이 걸립니다.")
    ]


@pytest.mark.parametrize("text", ["word " * 999 + "end", "가" * 5000, "a, " * 999 + "b"])
def test_cutting_keeps_every_letter(text):
    parts = list(cut_to_size(text, 400))
    assert max(len(part.encode()) for part in parts) <= 400
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")


def test_a_tables_row_brings_its_header():
    rows = "\n".join(f"| Hall {n} | {n}0 |" for n in range(300))
    evidence = select("Hall 250 is large.", f"| Name | Seats |\n|--|--|\n{rows}")
    assert {(0, "| Name | Seats |"), (0, "| Hall 250 | 2500 |")} <= set(evidence)


def test_json_is_read_a_record_at_a_time_without_its_escapes():
    records = json.dumps([{"id": n, "city": "부산" if n == 700 else "x"} for n in range(999)])
    assert select("부산에 있다", f"find() ->\n{records}") == [(0, "{id: 700, city: 부산},")]


def test_claims_take_turns_so_that_each_has_its_evidence():
    claims = ["A parcel left the depot on time.", "Ana paints."]
    evidence = select_evidence(claims, [IndexedSource(f"{FILLER} Ana paints.")], 100)
    assert (0, "Ana paints.") in evidence


def test_a_claim_that_the_model_finds_too_long_is_read_in_parts():
    read = []

    def narrow(evidence, claim):
        if len(evidence + claim) <= 500:
            read.append(claim)
            return -float("parcel 40" in claim) if evidence else None

    claim = " ".join(f"parcel {n}" for n in range(50))
    (reading,) = Reader(Stand(narrow), [IndexedSource(FILLER)], "", EVIDENCE_BYTES).read(
        [("", claim)]
    )
    assert (" ".join(read), reading.support) == (claim, -1)


@pytest.mark.parametrize(("passages", "whole"), [(3, True), (30, False)])
def test_a_source_in_another_language_is_read_through_or_else_flagged(passages, whole):
    source = "".join(f"Parcel {n} left the depot on time. " for n in range(20 * passages))
    model = Stand(lambda evidence, claim: float("Refunds" in evidence))
    reader = Reader(
        model, [IndexedSource(f"{source}Refunds take a week.")], "", EVIDENCE_BYTES, True
    )
    (reading,) = reader.read([("", "환불은 일주일 걸린다.")])
    assert (reading.support, reading.excerpted) == (whole, not whole)
