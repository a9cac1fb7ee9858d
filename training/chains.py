"""Made-up facts that chain, with one link sometimes broken. That gives their labels."""

import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pentad.judges.entailment.layout import answer_is
from pentad.text.grammar import capitalised, final_consonant
from training.example import Claim, Example

_SYLLABLES = {
    "en": "al an ar bel bra cal cor da del el fen gar hal is ja ken lor ma mer nor os pel ren ro "
    "sa sel ta tor ul va ven wick win yar ton ley mont ford by na ri la",
    "ko": "가 강 경 고 규 나 남 노 다 단 도 동 라 래 로 린 마 명 무 미 민 백 보 봉 산 서 석 선 "
    "성 소 솔 수 승 아 연 영 온 우 원 운 유 윤 은 재 정 주 준 지 진 찬 천 청 태 "
    "포 하 한 해 현 호 화",
}
_NAMES = {
    "en": {
        "person": ["{} {}", "{} {}", "Dr {}"],
        "city": ["{}", "{}", "Port {}", "{} Falls"],
        "school": ["{} University", "{} College", "the {} Institute"],
        "firm": ["{} Group", "{} Works", "{} & {}", "{} Labs", "{} Foods"],
        "work": ["The Last {}", "{}'s Garden", "Night of {}", "“{}”"],
        "product": ["{}", "the {} Pro", "{} Mini"],
        "building": ["{} Hall", "the {} Museum", "the {} Bridge", "{} Library"],
        "river": ["the {}", "the river {}"],
        "prize": ["the {} Prize", "the {} Medal"],
        "service": ["{}DB", "the {} API", "{} Gateway"],
        "team": ["Team {}", "the {} unit"],
    },
    "ko": {
        "person": [f"{family}{{}}" for family in "김이박최정강조윤장한오서"],
        "city": ["{}", "{}", "{}시", "{}읍"],
        "school": ["{}대학교", "{}대", "{}예술학교"],
        "firm": ["{}전자", "{}식품", "{}상사", "{}테크", "{}공업"],
        "work": ["《{}의 밤》", "『{}』", "《푸른 {}》", "〈{} 가는 길〉"],
        "product": ["{}폰", "{} 미니", "'{}'"],
        "building": ["{}미술관", "{}도서관", "{}회관", "{}극장"],
        "river": ["{}강", "{}천"],
        "prize": ["{}문학상", "{}상"],
        "service": ["{}페이", "{} API", "{} 서버"],
        "team": ["{}팀", "{}파트"],
    },
}
_PARTICLES = {"은": "는", "이": "가", "을": "를", "과": "와", "이다": "다", "으로": "로"}
_RIEUL = 8


@dataclass(frozen=True, eq=False)
class Relation:
    subject: str
    object: str
    states: list[str]
    describes: list[str]
    asks: list[str]
    compares: list[str] | None = None  # asks for the lower value, and for the higher


@dataclass(frozen=True)
class Fact:
    relation: Relation
    subject: str
    object: str


class _Noun(str):
    def __format__(self, particle: str) -> str:
        ending = final_consonant(self.rstrip("》』〉'")[-1])
        is_closed = ending and (particle, ending) != ("으로", _RIEUL)
        return self + (particle if is_closed or not particle else _PARTICLES[particle])


def chains(language: str, rng: random.Random) -> Iterator[Example]:
    table = tomllib.loads(Path(__file__).with_name("relations.toml").read_text("utf-8"))
    relations = [
        Relation(subject, object_, *entry[language])
        for subject, by_object in table.items()
        for object_, entries in by_object.items()
        for entry in entries
    ]
    while True:
        world = _World(language, relations, rng)
        yield world.comparison() if rng.random() < 0.1 else world.chain()


class _World:
    def __init__(self, language: str, relations: list[Relation], rng: random.Random) -> None:
        self.language, self.relations, self.rng = language, relations, rng
        self.facts: list[Fact] = []
        self.names: set[str] = set()

    def chain(self) -> Example:
        rng = self.rng
        path = [rng.choice(self.relations)]
        for _ in range(rng.choices([0, 1, 2], [2, 7, 1])[0]):
            onward = [r for r in self.relations if r.subject == path[-1].object and r not in path]
            path += rng.sample(onward, min(len(onward), 1))
        true, other = self._walk(path), self._walk(path)
        self.facts = true + [fact for fact in other if rng.random() < 0.75]
        for fact, twin in zip(true, other, strict=True):
            if (near := self._near_miss(fact.relation)) and rng.random() < 0.45:
                self.facts.append(Fact(near, fact.subject, twin.object))
        for fact in rng.sample(true + other, rng.randint(0, 2)):
            if beside := [r for r in self.relations if r.subject == fact.relation.subject]:
                extra = rng.choice(beside)
                if not any(f.relation is extra for f in self.facts + true):
                    self.facts.append(Fact(extra, fact.subject, self._name(extra.object)))
        if rng.random() < 0.27:
            self._break(rng.randrange(len(path)), true, other)

        named = [f.object for f in self.facts if f.relation.object == path[-1].object]
        rivals = [name for name in named if name != true[-1].object] or [other[-1].object]
        answer = true[-1].object if rng.random() < 0.7 else rng.choice(rivals)
        start = true[0].subject
        holds = self._follow(start, path) == answer
        for relation in path[:-1]:
            start = self._say(relation.describes, start)
        question = capitalised(self._say(path[-1].asks, start))
        if rng.random() < 0.6:
            return self._example(question, [Claim(answer_is(answer.removeprefix("the ")), holds)])
        chained = Claim(self._sentence(path[-1].states, start, answer), holds)
        steps = [
            Claim(self._sentence(f.relation.states, f.subject, f.object), f in self.facts)
            for f in rng.sample(true + other, rng.randint(0, 2))
        ]
        claims = [*steps, chained] if len(path) > 1 else [chained]
        return self._example(question if rng.random() < 0.6 else "", claims)

    def comparison(self) -> Example:
        relation = self.rng.choice([r for r in self.relations if r.compares])
        self.facts = [self._walk([relation])[0] for _ in range(2)]
        ranked = sorted(self.facts, key=lambda f: int(f.object.strip("년명").replace(",", "")))
        wanted, given = self.rng.randrange(2), self.rng.randrange(2)
        asks = (relation.compares or [])[wanted]
        question = self._say([asks], *(fact.subject for fact in self.facts))
        return self._example(question, [Claim(answer_is(ranked[given].subject), wanted == given)])

    def _walk(self, path: list[Relation]) -> list[Fact]:
        names = [self._name(path[0].subject), *(self._name(r.object) for r in path)]
        return [Fact(relation, *names[at : at + 2]) for at, relation in enumerate(path)]

    def _break(self, at: int, true: list[Fact], other: list[Fact]) -> None:
        """The link goes, becomes a related one, turns round, or is said of something else."""
        link = true[at]
        self.facts.remove(link)
        ways = [[], [Fact(link.relation, self._name(link.relation.subject), link.object)]]
        if near := self._near_miss(link.relation):
            ways += [[Fact(near, link.subject, link.object)]] * 3
        if link.relation.subject == link.relation.object:
            ways += [[Fact(link.relation, link.object, link.subject)]] * 2
        if at < len(true) - 1:
            ways += [[Fact(link.relation, link.subject, other[at].object)]] * 2
        added = self.rng.choice(ways)
        taken = {(fact.relation, fact.subject) for fact in added}
        self.facts = [f for f in self.facts if (f.relation, f.subject) not in taken] + added

    def _follow(self, name: str | None, path: list[Relation]) -> str | None:
        known = {(fact.relation, fact.subject): fact.object for fact in self.facts}
        for relation in path:
            name = name and known.get((relation, name))
        return name

    def _near_miss(self, relation: Relation) -> Relation | None:
        kinds = (relation.subject, relation.object)
        near = [r for r in self.relations if (r.subject, r.object) == kinds and r is not relation]
        return self.rng.choice(near) if near else None

    def _name(self, kind: str) -> str:
        rng, korean = self.rng, self.language == "ko"
        if kind == "year":
            name = f"{rng.randint(1880, 2024)}{'년' * korean}"
        elif kind == "count":
            name = f"{round(10 ** rng.uniform(1.5, 4.5)):,}{'명' * korean}"
        else:
            syllables = _SYLLABLES[self.language].split()
            words = ("".join(rng.sample(syllables, 2)).capitalize() for _ in range(2))
            name = rng.choice(_NAMES[self.language][kind]).format(*words)
        if name in self.names:
            return self._name(kind)
        self.names.add(name)
        return name

    def _say(self, forms: list[str], subject: str, object_: str = "-") -> str:
        return self.rng.choice(forms).format(s=_Noun(subject), o=_Noun(object_))

    def _sentence(self, forms: list[str], subject: str, object_: str) -> str:
        return capitalised(self._say(forms, subject, object_)) + "."

    def _example(self, question: str, claims: list[Claim]) -> Example:
        """Facts about one subject often share a source, and then its name is given only once."""
        sources: dict[object, list[str]] = {}
        for fact in self.rng.sample(self.facts, len(self.facts)):
            source = sources.setdefault(fact.subject if self.rng.random() < 0.7 else fact, [])
            sentence = self._sentence(fact.relation.states, fact.subject, fact.object)
            opening = capitalised(f"{_Noun(fact.subject):{'은' * (self.language == 'ko')}} ")
            if len(source) == 1 and source[0].startswith(opening) and sentence.startswith(opening):
                person = self.rng.choice(["He ", "She "])
                pronoun = person if fact.relation.subject == "person" else "It "
                sentence = pronoun * (self.language == "en") + sentence.removeprefix(opening)
            source.append(sentence)
        texts = tuple(" ".join(source) for source in sources.values())
        return Example("chains", texts or ("-",), tuple(claims), question)
