"""From a judge's name or `provider:model` to everything needed to call it."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import orjson

from pentad.model.errors import InputError, did_you_mean
from pentad.model.settings import JudgeSettings, Settings
from pentad.text.masking import digest, mask

PROVIDERS = ("openai", "anthropic", "command")
_ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_HEADER = re.compile(r"([\w-]+) *: *([ -~]*)", re.ASCII)
_COMMANDS_AT_ONCE = 4  # each is a process, so the default for servers is too many
_HOW = "Use openai:MODEL, anthropic:MODEL, command:CMD or a name under [judges] in pentad.toml."


@dataclass(frozen=True, kw_only=True)
class JudgeConfig:
    asked_as: str = field(compare=False, repr=False)  # its name in settings or a collection
    provider: str
    model: str  # or the command line
    base_url: str | None
    api_key: str | None = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    own_address: bool  # not the provider's, for which the SDK's variables are meant
    own_key: bool
    concurrency: int
    requests_per_minute: float | None
    timeout_seconds: float
    retries: int
    max_output_tokens: int | None
    options_json: bytes  # as JSON, so that the whole can key a dictionary

    @cached_property
    def name(self) -> str:
        return mask(f"{self.provider}:{self.model}")

    @cached_property
    def identity(self) -> str:
        """Changes whenever the replies could."""
        return digest([self.provider, self.model, self.base_url, self.options])

    @property
    def options(self) -> dict[str, Any]:
        return dict(orjson.loads(self.options_json))


def judge_config(name: str | None, settings: Settings) -> JudgeConfig:
    """The default judge for None. Raises InputError for whatever would make every call fail."""
    name = name or settings.judge
    if not name:
        raise InputError(f"No judge is set: give --judge or set PENTAD_JUDGE. {_HOW}")
    named = settings.judges.get(name) or JudgeSettings(model=name)
    provider, model = split_spec(named.model, settings)
    usual = settings.judging
    if provider == "command":
        _check_command(model)
        base_url, api_key, concurrency = None, None, min(usual.concurrency, _COMMANDS_AT_ONCE)
    else:
        (base_url, api_key), concurrency = _address(name, provider, named), usual.concurrency
    return JudgeConfig(
        asked_as=name,
        provider=provider,
        model=model,
        base_url=base_url,
        api_key=api_key,
        headers=_headers(name, named),
        own_address=_has_own_address(provider, named),
        own_key=named.api_key_env is not None,
        concurrency=concurrency if named.concurrency is None else named.concurrency,
        requests_per_minute=named.requests_per_minute or usual.requests_per_minute,
        timeout_seconds=named.timeout_seconds or usual.timeout_seconds,
        retries=usual.retries,
        max_output_tokens=named.max_output_tokens,
        options_json=orjson.dumps(named.options, option=orjson.OPT_SORT_KEYS),
    )


def split_spec(spec: str, settings: Settings) -> tuple[str, str]:
    """The provider and the model of `provider:model`."""
    provider, colon, model = spec.partition(":")
    provider, model = provider.strip().lower(), model.strip()
    if provider not in PROVIDERS or not model:
        near = [f"{known}:{model or 'MODEL'}" for known in PROVIDERS] if colon else []
        hint = did_you_mean(spec, [*settings.judges, *near])
        raise InputError(f"There is no judge '{spec}'.{hint} {_HOW}")
    return provider, model


def _address(name: str, provider: str, named: JudgeSettings) -> tuple[str | None, str | None]:
    prefix = provider.upper()
    base_url = named.base_url or os.environ.get(f"{prefix}_BASE_URL") or None
    if base_url and not _is_http(base_url):
        raise InputError(
            f"The address of judge '{name}' is '{base_url}'. "
            "Give a URL such as http://localhost:8000/v1."
        )
    # A judge with an address of its own is never sent the provider's key unasked.
    if named.base_url and not named.api_key_env:
        return base_url, None
    variable = named.api_key_env or f"{prefix}_API_KEY"
    key = os.environ.get(variable, "").strip()
    if not key:
        keyless = " (to any text, if the server takes no key)" if base_url else ""
        raise InputError(f"Judge '{name}' needs a key: set {variable}{keyless}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
    return base_url, key


def _has_own_address(provider: str, named: JudgeSettings) -> bool:
    usual = os.environ.get(f"{provider.upper()}_BASE_URL") or _ADDRESSES.get(provider, "")
    return bool(named.base_url) and str(named.base_url).rstrip("/") != usual.rstrip("/")


def _headers(name: str, named: JudgeSettings) -> tuple[tuple[str, str], ...]:
    if named.headers_env is None:
        return ()
    lines = filter(str.strip, os.environ.get(named.headers_env, "").splitlines())
    found = [_HEADER.fullmatch(line.strip()) for line in lines]
    if not found or None in found:
        raise InputError(f"Judge '{name}' needs {named.headers_env} set to `Name: value` lines.")
    return tuple((header[1], header[2]) for header in found if header)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _check_command(command: str) -> None:
    try:
        program = shlex.split(command)[0]
    except ValueError as error:
        raise InputError(f"The judge's command `{command}` cannot be read: {error}.") from error
    if shutil.which(program) is None:
        raise InputError(f"The judge's program '{program}' was not found. Check it and PATH.")
