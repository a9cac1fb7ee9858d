"""What a model call costs: the user's own prices first, then genai-prices' bundled table."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from pentad.model.settings import Price, Settings

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_LONGEST_NAME = 200


def cost_of(
    model: str | None,
    input_tokens: int | None,
    output_tokens: int | None,
    cached_tokens: int | None,
    settings: Settings,
    at: datetime | None = None,
) -> float | None:
    """US dollars, or None for an unknown model or count. `input_tokens` includes cached ones."""
    if not model or input_tokens is None or output_tokens is None:
        return None
    if input_tokens < 0 or output_tokens < 0:
        return None
    cached = min(max(cached_tokens or 0, 0), input_tokens)
    price = _users_price(model, settings) if settings.prices else None
    if price is None:
        if len(model) > _LONGEST_NAME or (found := _listed(model)) is None:
            return None
        listed, price = found
        if price is None:
            prices = listed.get_prices(at or datetime.now(UTC))
            if (price := _flat(prices)) is None:
                return _tiered_cost(prices, input_tokens, output_tokens, cached)
    cached_rate = price.input if price.cached is None else price.cached
    fresh = input_tokens - cached
    return (fresh * price.input + cached * cached_rate + output_tokens * price.output) / 1e6


def _users_price(model: str, settings: Settings) -> Price | None:
    if model in settings.prices:
        return settings.prices[model]
    names = (model.casefold(), _split_provider(model)[1].casefold())
    return next((price for key, price in settings.prices.items() if key.casefold() in names), None)


def _split_provider(model: str) -> tuple[str | None, str]:
    """Tools write "openai/gpt-4o" or "openai:gpt-4o"."""
    provider, _, name = model.partition("/" if "/" in model else ":")
    return (provider, name) if name else (None, model)


@lru_cache(maxsize=1024)
def _listed(model: str) -> "tuple[ModelInfo, Price | None] | None":
    """The table's entry, with its rates where they depend on neither the date nor the size."""
    # The table's patterns would give a fine-tuned model the lower price of its base.
    if model.startswith("ft:"):
        return None
    from genai_prices.data_snapshot import get_snapshot  # takes 0.3 s

    for provider, name in (_split_provider(model), (None, model)):
        try:
            _, listed = get_snapshot().find_provider_model(name, None, provider, None)
        except LookupError:
            continue
        return listed, None if isinstance(listed.prices, list) else _flat(listed.prices)
    return None


def _flat(prices: "ModelPrice") -> Price | None:
    """Most models have three plain rates, which spares the library's slow general arithmetic."""
    rates = vars(prices)
    fresh, output, cached = map(rates.get, ("input_mtok", "output_mtok", "cache_read_mtok"))
    if (
        isinstance(fresh, Decimal)
        and isinstance(output, Decimal)
        and (cached is None or isinstance(cached, Decimal))
        and rates.get("requests_kcount") is None
    ):
        return Price(
            input=float(fresh),
            output=float(output),
            cached=None if cached is None else float(cached),
        )
    return None


def _tiered_cost(
    prices: "ModelPrice", input_tokens: int, output_tokens: int, cached: int
) -> float | None:
    from genai_prices import Usage

    if vars(prices).get("input_mtok") is None:  # listed, but not priced by the token
        return None
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached)
    try:
        return float(prices.calc_price(usage)["total_price"])
    except ValueError:
        return None
