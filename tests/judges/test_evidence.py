import unicodedata

import pytest

from pentad.judges.entailment.evidence import EVIDENCE_BYTES, Source, cut_to_size, select_evidence
from pentad.judges.entailment.examine import Reading, examine
from pentad.judges.entailment.terms import terms
from pentad.model.support import Pair

FILLER = " ".join(f"Parcel {n} left the depot on time." for n in range(200))


def select(claim, *sources):
    return select_evidence(claim, [Source(text) for text in sources])


def signals(claim, source):
    (part,) = examine(Pair(claim, (source,)), lambda *_: Reading(0.0, None))
    return part.signals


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


@pytest.mark.parametrize(
    ("claim", "source", "absent"),
    [
        ("It has 12 rooms.", "It has 14 rooms.", True),
        ("It has 1,200 rooms.", "It has 1200 rooms.", False),
        ("It has more than 12 rooms.", "It has 14 rooms.", False),
        ("It was sold to Keller.", "It was sold to Lindqvist.", True),
        ("Yesterday it was sold.", "It was sold.", False),
        ("It joined the UN.", "It joined the United Nations.", False),
        ("It joined the UN.", "It joined until now.", True),
        ("It is in the United Kingdom.", "It is in the U.K. now.", False),
        ("It uses NLP.", "It uses natural language processing.", False),
    ],
)
def test_names_and_numbers_that_no_source_holds_are_noticed(claim, source, absent):
    assert (signals(claim, source)["absent_facts"] > 0) == absent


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
    chosen = select_evidence("Parcel 150 left the depot.", [Source(f"{long} {FILLER}")], 110)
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


def test_a_claim_that_the_model_finds_too_long_is_read_in_parts():
    read = []

    def narrow_model(language, evidence, claim):
        if len(evidence + claim) > 500:
            return None
        read.append(claim)
        return Reading(0.0, None)

    claim = " ".join(f"parcel {n}" for n in range(50))
    parts = examine(Pair(claim, (FILLER,)), narrow_model)
    assert " ".join(read) == claim
    assert all(part.evidence for part in parts)


@pytest.mark.parametrize(("passages", "thorough"), [(3, True), (30, False)])
def test_a_source_in_another_language_is_read_through_if_it_is_short(passages, thorough):
    source = f"{FILLER[:700] * passages}. Refunds take a week."
    (part,) = examine(
        Pair("환불은 일주일 걸린다.", (source,)),
        lambda language, evidence, claim: Reading(float("Refunds" in evidence), None),
    )
    assert (part.language, part.thorough) == ("mixed", thorough)
    assert ((0, "Refunds take a week.") in part.evidence) == thorough
