"""The default verifier, with its real models."""

import asyncio
import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pentad.judges.entailment.calibration import calibration_of, shipped
from pentad.judges.entailment.local import LocalVerifier
from pentad.judges.entailment.models import ENGLISH, ENGLISH_LARGE, MULTILINGUAL, adapter_of
from pentad.model.progress import Progress
from pentad.model.support import Pair
from pentad.text.sentences import split_sentences
from tests.support.verifier import real_verifier


def check(claim, *sources, language="en"):
    return asyncio.run(real_verifier(language).check([Pair(claim, sources)]))[0]


@pytest.mark.parametrize(
    ("language", "claim", "source"),
    [
        ("en", "Acme was founded by Maria Keller.", "Maria Keller started Acme in her garage."),
        ("en", "The tower is over 300 metres tall.", "The tower is 330 metres tall."),
        ("ko", "김민수는 부산에서 태어났다.", "김민수는 1970년 부산에서 태어난 건축가다."),
    ],
)
def test_accepts_what_the_source_says_in_other_words(language, claim, source):
    support = check(claim, source, language=language)
    assert (support.supported, support.language, support.calibrated) == (True, language, True)
    assert support.evidence == [(0, source)]


@pytest.mark.parametrize(
    ("language", "claim", "source"),
    [
        ("en", "Ana Silva was born in Porto.", "Ana Silva works in Porto."),
        ("en", "Ana Silva was born in Porto.", "The Douro is a river that runs through Porto."),
        ("en", "Refunds take 7 days.", "Refunds take 30 days."),
        ("en", "The museum is open on Mondays.", "The museum is not open on Mondays."),
        ("ko", "김민수는 부산에서 태어났다.", "김민수는 부산에서 일한다."),
        ("ko", "김민수는 부산에서 태어났다.", "낙동강은 부산을 지나 흐른다."),
    ],
)
def test_is_sure_when_the_source_says_something_else(language, claim, source):
    support = check(claim, source, language=language)
    assert (support.supported, support.confident) == (False, True)


def test_properly_cited_answers_are_accepted(shared):
    answers = json.loads((shared / "data/alce/asqa_demos.result.json").read_bytes())["data"]
    pairs = []
    for answer in answers:
        documents = [f"{document['title']}\n{document['text']}" for document in answer["docs"]]
        for sentence in split_sentences(answer["output"]):
            cited = dict.fromkeys(documents[int(n) - 1] for n in re.findall(r"\[(\d)\]", sentence))
            pairs.append(Pair(re.sub(r" \[\d\]", "", sentence), tuple(cited)))
    supports = asyncio.run(real_verifier().check(pairs))
    del supports[2]  # it adds "took the first step" and a year to its source, and is a close call
    assert [support.supported for support in supports] == [True] * 6


def test_the_graph_agrees_with_transformers_at_long_distances():
    real_verifier()
    from pentad.judges.entailment.classifier import Classifier
    from pentad.judges.entailment.files import find_model

    filler = " ".join(f"Parcel {n} left the depot on time." for n in range(22))
    base = Classifier(*find_model(ENGLISH, Progress()), Progress())
    evidence = [(0, f"Ana was born in Porto. {filler}")]
    (reading,) = base.read(evidence, "", [("", "Ana is from Portugal.")])
    assert reading.support == pytest.approx(2.885, abs=0.4)  # transformers 5 in fp32


@pytest.mark.parametrize(("model", "language"), [(ENGLISH, "en"), (MULTILINGUAL, "ko")])
def test_a_separator_in_a_users_text_is_text(model, language):
    real_verifier(language)
    from tokenizers import Tokenizer

    from pentad.judges.entailment.files import find_model
    from pentad.judges.entailment.layout import CLS, SEP, Layout

    folder, _ = find_model(model, Progress())
    layout = Layout(Tokenizer.from_file(str(folder / "tokenizer.json")).compile())
    text = "a [CLS] b[SEP]c ［SEP］ [S\x01EP] [PAD]"
    ids = layout.sheet([(0, text)], text, [("", text)]).ids
    assert [token for token in ids if token <= SEP] == [CLS, SEP, CLS, SEP]


def test_the_unsupported_words_are_marked():
    claim = "The museum opened in 1932 and has nine halls."
    support = check(claim, "The museum opened in 1932. It has four halls.")
    assert "nine" in [claim[start:end] for start, end in support.unsupported]
    assert all(start > claim.index("1932") for start, _ in support.unsupported)


def test_finds_the_last_sentence_of_a_megabyte():
    source = "The parcel left the depot on time, as usual. " * 23_000 + "Ana was born in Porto."
    support = check("Ana was born in Porto.", "Nothing here.", source)
    assert support.supported
    assert (support.evidence, support.excerpted) == ([(1, "Ana was born in Porto.")], True)


def test_the_end_of_a_long_claim_counts():
    true = "Ana Silva, who designs bridges for the city council of Porto, was born in that city. "
    assert check(true * 8, true).supported
    assert not check(true * 8 + "She owns 14 horses.", true).supported


def test_other_languages_are_checked_and_flagged():
    foreign = check("Paris est la capitale de la France.", "La capitale de la France est Paris.")
    mixed = check("환불은 7일 이내에 가능합니다", "Refunds are available within 7 days.")
    assert (foreign.supported, foreign.language, foreign.calibrated) == (True, "und", False)
    assert (mixed.supported, mixed.language, mixed.calibrated) == (True, "mixed", False)


def test_threads_with_their_own_loops_get_their_answers_in_order():
    verifier = real_verifier()
    right, wrong = (Pair(f"It costs ${n}.", ("It costs $5 \ud83d [SEP].",)) for n in (5, 9))
    with ThreadPoolExecutor(2) as threads:
        batches = [[right, wrong, right], [wrong, right]]
        answers = threads.map(lambda pairs: asyncio.run(verifier.check(pairs)), batches)
    verdicts = [[support.supported for support in batch] for batch in answers]
    assert verdicts == [[True, False, True], [False, True]]


@pytest.mark.parametrize("pair", [Pair("It is.", ()), Pair("It is.", (" ",)), Pair("", ("It.",))])
def test_nothing_to_check_is_not_a_pass(pair):
    (support,) = asyncio.run(LocalVerifier("./no-model-is-needed").check([pair]))
    assert not support.supported


def test_calibrations_belong_to_a_model_a_language_and_a_version():
    name = LocalVerifier().name
    english, korean = calibration_of(name, "en"), calibration_of(name, "ko")
    assert (english.model, korean.model) == (ENGLISH, MULTILINGUAL)
    assert max(english.true_confidently_rejected, korean.true_confidently_rejected) <= 0.1
    assert calibration_of(LocalVerifier(ENGLISH).name, "en") == english
    assert calibration_of(LocalVerifier(ENGLISH).name, "ko") is None
    assert calibration_of(LocalVerifier(large=True).name, "en").model == ENGLISH_LARGE
    assert calibration_of(LocalVerifier(large=True).name, "ko") == korean
    assert calibration_of(name, "ja") is None
    assert calibration_of("local@older", "en") is None
    assert calibration_of("openai:gpt-4o", "en") is None


def test_each_calibration_is_of_the_adapter_that_is_shipped():
    for each in shipped().values():
        assert hashlib.sha256(adapter_of(each.model).read_bytes()).hexdigest()[:12] == each.adapter


def test_a_name_a_calibration_and_an_estimate_load_no_numerical_library():
    script = """
import sys
from pentad.judges.entailment.local import LocalVerifier, Pair, calibration_of
verifier = LocalVerifier()
few, many = ([Pair(f"Claim {n}.", ("Source.",)) for n in range(count)] for count in (100, 1000))
assert calibration_of(verifier.name, "en")
assert 0 < 5 * verifier.effort(few) < verifier.effort(many)
assert not {"numpy", "onnxruntime", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
