"""What a model call costs: the user's own prices first, then genai-prices' bundled table."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from pentad.model.settings import Price, Settings

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_LONGEST_NAME = 200
_FREE = Price(input=0, output=0)
# Servers that people run themselves, by name or by Ollama's port. No table knows what they cost.
_OWN_SERVER = re.compile(r"ollama|vllm|lm.?studio|llama.?cpp|:11434\b")
# Tracers also give these names to any server that is called through that maker's SDK.
_SDK_MAKERS = ("openai", "anthropic")
_BEDROCK_ID = re.compile(r"[a-z][a-z\d-]*\.[a-z]")  # anthropic.claude-…, us.meta.llama…
_RESOURCE_PATH = re.compile(r"^(?:arn:aws.*/|(?:(?:projects|publishers)/.*/)?models/)")


def cost_of(
    model: str | None,
    input_tokens: int | None,
    output_tokens: int | None,
    cached_tokens: int | None,
    settings: Settings,
    at: datetime | None = None,
    *,
    cache_write_tokens: int | None = None,
    provider: str | None = None,
) -> float | None:
    """US dollars, or None for an unknown model or count.

    `input_tokens` includes those read from a cache and those written to one. `provider` is the
    name or the address of whoever served the call.
    """
    if not model or input_tokens is None or output_tokens is None:
        return None
    if input_tokens < 0 or output_tokens < 0:
        return None
    cached = min(max(cached_tokens or 0, 0), input_tokens)
    written = min(max(cache_write_tokens or 0, 0), input_tokens - cached)
    price = _users_price(model, settings) if settings.prices else None
    if price is None and model.endswith(":free"):
        price = _FREE
    if price is None:
        if len(model) > _LONGEST_NAME:
            return None
        if (found := _listed(model.lower(), (provider or "")[:_LONGEST_NAME].lower())) is None:
            return None
        listed, price = found
        if price is None:
            prices = listed.get_prices(at or datetime.now(UTC))
            if (price := _flat(prices)) is None:
                return _tiered_cost(prices, input_tokens, output_tokens, cached, written)
    return (
        (input_tokens - cached - written) * price.input
        + cached * (price.input if price.cached is None else price.cached)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + output_tokens * price.output
    ) / 1e6


def _users_price(model: str, settings: Settings) -> Price | None:
    if model in settings.prices:
        return settings.prices[model]
    names = (model.casefold(), _split_provider(model)[1].casefold())
    return next((price for key, price in settings.prices.items() if key.casefold() in names), None)


def _split_provider(model: str) -> tuple[str | None, str]:
    """Tools write "openai/gpt-4o" or "openai:gpt-4o"."""
    provider, *name = re.split("[/:]", model, maxsplit=1)
    return (provider, name[0]) if any(name) else (None, model)


@lru_cache(maxsize=1024)
def _listed(model: str, served_by: str) -> "tuple[ModelInfo, Price | None] | None":
    """The table's entry, with its rates where they depend on neither the date nor the size."""
    from genai_prices.data_snapshot import get_snapshot  # takes 0.3 s

    for provider, name in _readings(model, served_by):
        # The table's patterns would give a fine-tuned model, or a tag that was pulled from
        # Ollama (deepseek-r1:8b), the price of the hosted model that it is named after.
        if ":" in name and provider not in ("aws", "openrouter"):
            continue
        try:
            _, listed = get_snapshot().find_provider_model(name, None, provider, None)
        except LookupError:
            continue
        return listed, None if isinstance(listed.prices, list) else _flat(listed.prices)
    return None


def _readings(model: str, served_by: str) -> Iterator[tuple[str | None, str]]:
    """The providers and names to look up, the likeliest first."""
    model = _RESOURCE_PATH.sub("", model)
    prefix, rest = _split_provider(model)
    if _OWN_SERVER.search(served_by) or _OWN_SERVER.search(prefix or ""):
        return
    provider, named = _provider_id(served_by), _provider_id(prefix or "")
    if provider and provider not in _SDK_MAKERS:
        yield provider, model
        yield from [(provider, rest)] if named else ()
    elif _BEDROCK_ID.match(model):
        yield "aws", model
    else:
        yield from [(named, _RESOURCE_PATH.sub("", rest))] if named else ()
        yield None, model


def _provider_id(name_or_address: str) -> str | None:
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    providers = get_snapshot().providers
    if "://" in name_or_address:
        found = next((p for p in providers if re.match(p.api_pattern, name_or_address)), None)
    else:
        found = find_provider_by_id(providers, name_or_address.replace("x_ai", "xai"))
    return found.id if found else None


def _flat(prices: "ModelPrice") -> Price | None:
    """Most models have a few plain rates, which spares the library's slow general arithmetic."""
    rates = vars(prices)
    fresh, output = rates.get("input_mtok"), rates.get("output_mtok")
    cached, written = rates.get("cache_read_mtok"), rates.get("cache_write_mtok")
    if (
        isinstance(fresh, Decimal)
        and isinstance(output, Decimal)
        and isinstance(cached, Decimal | None)
        and isinstance(written, Decimal | None)
        and rates.get("requests_kcount") is None
    ):
        return Price(
            input=float(fresh),
            output=float(output),
            cached=None if cached is None else float(cached),
            cache_write=None if written is None else float(written),
        )
    return None


def _tiered_cost(
    prices: "ModelPrice", input_tokens: int, output_tokens: int, cached: int, written: int
) -> float | None:
    from genai_prices import Usage

    if vars(prices).get("input_mtok") is None:  # listed, but not priced by the token
        return None
    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=written,
    )
    try:
        return float(prices.calc_price(usage)["total_price"])
    except ValueError:
        return None
