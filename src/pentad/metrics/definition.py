"""A metric's description, read from the signature of its function.

A parameter is one of three things: a field of the case (`output`), something that the runner
supplies (`judge`), or an argument that a collection sets (`pattern`).
"""

import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from pentad.model.case import CASE_FIELDS, FIELD_ALIASES, Case, as_text
from pentad.model.errors import InputError, did_you_mean
from pentad.model.problems import problems
from pentad.model.run import NO_ANSWER, NO_QUESTION, PAUSED, Run
from pentad.model.score import Axis, Scored, Skipped
from pentad.text.thinking import without_thinking

EMPTY_ANSWER = "The answer is empty."
SUPPLIED = ("case", "judge", "verifier", "settings")

ArgumentType = Literal["text", "number", "integer", "boolean", "list", "choice", "json"]
_TYPES: dict[Any, ArgumentType] = {str: "text", float: "number", int: "integer", bool: "boolean"}

_UNREAD = {
    PAUSED: "The run has no answer yet: it waits for a person or a tool.",
    NO_ANSWER: "No answer was found in the trace. `output` under [traces] can name its place.",
    NO_QUESTION: "No question was found in the trace. `input` under [traces] can name its place.",
}


@dataclass(frozen=True, kw_only=True)
class Argument:
    """One thing that a collection can set on a metric. A `list` is a list of text."""

    name: str
    type: ArgumentType
    required: bool
    default: Any
    help: str
    choices: tuple[str, ...]
    annotation: Any = field(repr=False, compare=False)

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        if self.type == "json":  # a model or a dataclass brings its own configuration
            return TypeAdapter(self.annotation)
        config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
        return TypeAdapter(self.annotation, config=config)

    def parse(self, value: Any) -> Any:
        """The value in the argument's type. Raises ValueError."""
        if self.type == "list" and isinstance(value, str):
            value = [value]
        if self.type in ("number", "integer") and isinstance(value, bool):
            raise ValueError("it should be a number")
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:
            raise ValueError(problems(error.errors())[0]) from None

    def to_json(self) -> dict[str, Any]:
        names = ("name", "type", "required", "default", "help", "choices")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    """A stateless function of a case. Calling a Metric calls that function."""

    name: str
    function: Callable[..., Any]
    version: str = "1"
    axis: Axis = "outcome"
    multi_turn: bool = False
    description: str = ""
    needs: tuple[str, ...] = ()  # a case without one of these fields is skipped
    uses: tuple[str, ...] = ()  # read where the case has them
    supplied: tuple[str, ...] = ()
    arguments: tuple[Argument, ...] = ()
    threshold: float = 0.5  # where a collection gives none
    calls: int = 1  # to the judge, per case, for estimates
    builtin: bool = False
    # Raises ValueError for arguments that are each valid and do not fit together.
    check: Callable[[Mapping[str, Any]], None] | None = None
    # The function's parameters that take a field: name -> (field, whether it must be text).
    bindings: Mapping[str, tuple[str, bool]] = field(default_factory=dict, repr=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def judged(self) -> bool:
        """Whether it asks an LLM."""
        return "judge" in self.supplied

    @property
    def verified(self) -> bool:
        """Whether it takes a verifier. If it is also `judged`, either of the two is enough."""
        return "verifier" in self.supplied

    def check_arguments(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        """Every argument, parsed or at its default. Raises InputError."""
        given = given or {}
        known = [argument.name for argument in self.arguments]
        for name in given:
            if name not in known:
                takes = f" It takes: {', '.join(known)}." if known else " It takes none."
                hint = did_you_mean(str(name), known) or takes
                raise InputError(f"{self.name} has no argument '{name}'.{hint}")
        parsed = {argument.name: self._parse(argument, given) for argument in self.arguments}
        if self.check:
            try:
                self.check(parsed)
            except ValueError as error:
                raise InputError(f"{self.name}: {error}") from None
        return parsed

    def _parse(self, argument: Argument, given: Mapping[str, Any]) -> Any:
        if given.get(argument.name) is None:
            if argument.required:
                raise InputError(
                    f"{self.name} needs the argument '{argument.name}'. {argument.help} "
                    f"Set it under `arguments`."
                )
            return argument.default
        try:
            return argument.parse(given[argument.name])
        except ValueError as error:
            raise InputError(f"{self.name}, argument '{argument.name}': {error}") from None

    def foregone(self, case: Case) -> Scored | Skipped | None:
        """The result, where that is plain before any call."""
        if case.run and case.run.is_unread and (why := self._unread(case.run)):
            return Skipped(why, missing_field=True)
        missing = [name for name in self.needs if getattr(case, name) is None]
        if missing == ["run"]:
            return Skipped(f"This metric scores whole runs, not a {case.target}.")
        if missing in ([], ["output"]) and self._fails_unanswered(case):
            return Scored(0.0, EMPTY_ANSWER)
        if missing:
            return Skipped(f"The case has no {' and no '.join(missing)}.", missing_field=True)
        for name in self.needs if self.judged else ():
            value = getattr(case, name)
            if isinstance(value, str) and not value.strip():
                reason = f"The case's {name} is empty, so there is nothing to judge."
                return Skipped(reason, missing_field=True)
        return None

    def _unread(self, run: Run) -> str | None:
        """Its tools, tokens and time are known all the same."""
        reads_words = not {"input", "output", "turns"}.isdisjoint(self.needs + self.uses)
        if not (reads_words or self.judged or self.verified or not self.builtin):
            return None
        return next(why for mark, why in _UNREAD.items() if mark in (run.marks or ()))

    def _fails_unanswered(self, case: Case) -> bool:
        """A model finds no fault in an empty answer. A rule is left to say what it makes of one,
        and a step may rightly return nothing.
        """
        reads_answer = "output" in self.needs or (self.verified and not self.multi_turn)
        if not reads_answer or case.target != "run":
            return False
        if case.output is None:
            return case.run is not None and case.run.gave_no_answer
        return (self.judged or self.verified) and not without_thinking(case.output).strip()

    def inputs(self, case: Case) -> dict[str, Any]:
        """The fields that the metric reads. While they stay the same, so does its question."""
        names = self.needs + self.uses
        # A function that takes the whole case may read any of it; a definition lists its fields.
        if "case" in self.supplied and (self.bindings or not names):
            names = CASE_FIELDS
        return {name: getattr(case, name) for name in names}

    def fields_of(self, case: Case) -> dict[str, Any]:
        """The case as keyword arguments of the function."""
        return {
            parameter: as_text(value) if text else value
            for parameter, (name, text) in self.bindings.items()
            if (value := getattr(case, name)) is not None
        }

    def to_json(self) -> dict[str, Any]:
        names = ("name", "version", "axis", "multi_turn", "description", "needs", "uses")
        return {
            **{name: getattr(self, name) for name in names},
            "judged": self.judged,
            "local": self.verified,
            "threshold": self.threshold,
            "builtin": self.builtin,
            "arguments": [argument.to_json() for argument in self.arguments],
        }


def read_signature(function: Callable[..., Any], name: str) -> dict[str, Any]:
    """The fields of a Metric that its function's parameters decide."""
    needs: list[str] = []
    uses: list[str] = []
    supplied, arguments, bindings = [], [], {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        required = parameter.default is parameter.empty
        case_field = FIELD_ALIASES.get(parameter.name, parameter.name)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise InputError(f"Metric {name}: parameters are passed by name. Remove the `/`.")
        if case_field in CASE_FIELDS:
            (needs if required else uses).append(case_field)
            bindings[parameter.name] = (case_field, parameter.annotation in (str, "str"))
        elif parameter.name in SUPPLIED:
            supplied.append(parameter.name)
        elif required and parameter.kind is not parameter.KEYWORD_ONLY:
            raise InputError(
                f"Metric {name}: a case has no field '{parameter.name}'."
                f"{did_you_mean(parameter.name, CASE_FIELDS)} The fields are "
                f"{', '.join(CASE_FIELDS)}. To make it an argument, put it after a `*`."
            )
        else:
            arguments.append(_argument(parameter, function))
    return {
        "needs": tuple(needs),
        "uses": tuple(uses),
        "supplied": tuple(supplied),
        "arguments": tuple(arguments),
        "bindings": bindings,
    }


def _argument(parameter: inspect.Parameter, function: Callable[..., Any]) -> Argument:
    required = parameter.default is parameter.empty
    default = None if required else parameter.default
    annotation = parameter.annotation
    if isinstance(annotation, str):  # under `from __future__ import annotations`
        try:
            hints = typing.get_type_hints(function, include_extras=True)
            annotation = hints[parameter.name]
        except NameError:
            annotation = parameter.empty
    if annotation is parameter.empty:
        annotation = type(default) if type(default) in _TYPES else Any
    plain, notes = _unwrapped(annotation)
    kind = _TYPES.get(plain, "list" if plain == list[str] else "json")
    choices = typing.get_args(plain) if typing.get_origin(plain) is Literal else ()
    return Argument(
        name=parameter.name,
        type="choice" if choices else kind,
        required=required,
        default=default,
        help=" ".join(notes),
        choices=choices,
        annotation=annotation,
    )


def _unwrapped(annotation: Any) -> tuple[Any, list[str]]:
    """The type without `Annotated` and `| None`, and the sentences that annotate it."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        plain, notes = _unwrapped(parts[0])
        return plain, notes + [note for note in parts[1:] if isinstance(note, str)]
    if origin in (typing.Union, UnionType) and len(parts) == 2 and NoneType in parts:
        return _unwrapped(parts[0] if parts[1] is NoneType else parts[1])
    if origin is list and parts:
        item, _ = _unwrapped(parts[0])
        return (list[str] if item is str else annotation), []
    return annotation, []
