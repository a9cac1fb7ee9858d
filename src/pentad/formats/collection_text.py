"""Files of collections, in JSON, YAML or TOML, and Confident AI's reply to a request for them."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w
import yaml

from pentad.formats.json_text import json_values, nests_deeper
from pentad.formats.tables.csv_text import decoded
from pentad.model.collection import HOSTED_MAXIMA, Collection, MetricSetting
from pentad.model.errors import InputError, TooLargeError
from pentad.model.names import name_key
from pentad.model.settings import MIB, Limits, Settings

FORMATS = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".toml": "toml"}
MOST_BYTES = MIB
MOST_ALIASED_BYTES = 4 * MIB


def read_collections(
    path: Path, settings: Settings, *, hosted: bool | None = None
) -> tuple[list[Collection], list[str]]:
    """The collections in a file, and notices of what was changed in reading them.

    `hosted` says whether the file comes from Confident AI. By default, its shape tells.
    """
    found: list[tuple[Any, bool]] = []
    for document in _documents(path, settings.limits.nesting):
        found += _entries(document)
    if not found:
        raise InputError(f"{path} holds no collection. `pentad collections export rag` shows one.")
    collections, notices = [], list[str]()
    for number, (entry, in_reply) in enumerate(found, 1):
        where = f"{path}, collection {number}" if len(found) > 1 else str(path)
        # pentad's own server answers in the same shape, and adds a revision.
        theirs = in_reply and "revision" not in entry if hosted is None else hosted
        base = Collection(name=path.stem) if len(found) == 1 else None
        if in_reply and entry.keys() == {"metrics"} and isinstance(entry["metrics"], list):
            entry = {"customMetrics": _definable(entry["metrics"], notices)}
            if not entry["customMetrics"]:
                continue
        collection = Collection.from_json(entry, where, base=base, lenient=theirs or in_reply)
        if theirs:
            turned = [_as_minimum(collection.name, each, notices) for each in collection.metrics]
            collection = replace(collection, metrics=tuple(turned))
        collections.append(replace(collection, revision=None))
    return collections, notices


def _entries(document: Any) -> list[tuple[Any, bool]]:
    """Each collection's mapping, and whether it stood in a reply of the API."""
    if isinstance(document, list):
        return [(entry, False) for entry in document if entry is not None]
    if not document or not isinstance(document, dict):
        return [(document, False)] if document else []
    keys = {name_key(str(key)): value for key, value in document.items()}
    for wrapper in ("data", "metriccollections", "collections"):
        if isinstance(keys.get(wrapper), dict | list) and "name" not in keys:
            return [
                (entry, isinstance(entry, dict) and (in_reply or wrapper != "collections"))
                for entry, in_reply in _entries(keys[wrapper])
            ]
    return [(document, False)]


def _definable(metrics: list[Any], notices: list[str]) -> list[Any]:
    """From a reply of GET /metrics, which may also list code and other kinds of metric."""
    kept = []
    for each in metrics:
        if isinstance(each, dict) and each.get("algorithm") not in (None, "GEVAL", "DAG"):
            notices.append(f"{each.get('name')} is left out: it is neither a G-Eval nor a DAG.")
        else:
            kept.append(each)
    return kept


def _as_minimum(collection: str, setting: MetricSetting, notices: list[str]) -> MetricSetting:
    if name_key(setting.metric) not in HOSTED_MAXIMA or setting.threshold is None:
        return setting
    if not 0 <= setting.threshold <= 1:
        return setting  # to be refused under the number that the file has
    minimum = round(1 - setting.threshold, 10)
    notices.append(
        f"{collection}: the threshold of {setting.metric} is a maximum of {setting.threshold:g} at "
        f"Confident AI. Here higher is better, so it is now a minimum of {minimum:g}."
    )
    return replace(setting, threshold=minimum)


def _documents(path: Path, nesting: int) -> list[Any]:
    text = _text(path)
    if text.lstrip().startswith("```"):
        raise InputError(f"{path} is inside a ``` fence. Remove those lines.")
    if pasted := re.search(r"^(?: *|[^\n\"'#]*?[:=])\xa0", text, re.MULTILINE):
        number = text.count("\n", 0, pasted.end()) + 1
        raise InputError(f"{path}, line {number}: a no-break space. Type a plain one there.")
    kind = FORMATS.get(path.suffix.lower()) or _kind_of(text)
    try:
        if kind == "json":
            documents = list(json_values(text, str(path), Limits(nesting=nesting)))
        elif kind == "toml":
            documents = [tomllib.loads(text)]
        else:
            documents = list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}. Mend it there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid {kind.upper()}: {error}. Mend it there.") from None
    except (LookupError, AttributeError):  # what PyYAML raises for `!!bool maybe`
        raise InputError(f"{path}: a value does not fit its !! tag. Remove the tag.") from None
    except RecursionError:
        documents = None
    if documents is None or nests_deeper(documents, nesting + 1):
        raise TooLargeError(f"{path} nests more than {nesting} levels deep. Flatten it.")
    return documents


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise TooLargeError(
            f"{path} is over 1 MiB, the limit for collections. Is it the right file?"
        )
    if (text := decoded(data)) is None:
        raise InputError(f"{path} is not text. Save it as JSON, YAML or TOML in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _kind_of(text: str) -> str:
    if re.match(r"\s*(\{|\[\s*\{)", text):
        return "json"
    return "toml" if re.search(r"^\s*name\s*=", text, re.MULTILINE) else "yaml"


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, and aliases that stand for far more than the file holds."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._sizes: dict[int, int] = {}  # of each finished node, with its aliases written out
        self._aliased = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node: Any = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            # An unfinished node would contain itself.
            self._aliased += self._sizes.get(id(node), MOST_ALIASED_BYTES + 1)
            if self._aliased > MOST_ALIASED_BYTES:
                raise _fault("its aliases stand for more than 4 MiB", event.start_mark)
        elif isinstance(node, yaml.ScalarNode):
            self._sizes[id(node)] = len(node.value) + 8
        else:
            paired = isinstance(node, yaml.MappingNode)
            parts = [part for pair in node.value for part in pair] if paired else node.value
            self._sizes[id(node)] = 8 + sum(self._sizes[id(part)] for part in parts)
            keys = [key for key in parts[::2] if paired and isinstance(key, yaml.ScalarNode)]
            counts = Counter(key.value for key in keys)
            for key in reversed(keys):
                if counts[key.value] > 1 and key.value != "<<":
                    raise _fault(f"the key '{key.value}' is given twice", key.start_mark)
        return node


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def collections_as_text(collections: Sequence[Collection], kind: str) -> str:
    """What `read_collections` reads back."""
    bodies = json.loads(json.dumps([each.to_json() for each in collections], default=str))
    document = bodies[0] if len(bodies) == 1 else {"collections": bodies}
    if kind == "json":
        return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    if kind == "yaml":
        return yaml.safe_dump(document, allow_unicode=True, sort_keys=False)
    try:
        return tomli_w.dumps(document)
    except TypeError:
        raise InputError("TOML has no null, and this holds one. Export YAML or JSON.") from None
