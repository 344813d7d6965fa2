"""What a request costs: by the user's own price, else by the vendor's published one."""

from functools import lru_cache

from ghostlab_formats.agents.models import ModelChoice, Usage
from ghostlab_formats.errors import UsageError

PRICES_VARIABLE = "GHOSTLAB_MODEL_PRICES"


def cost_of(choice: ModelChoice, model: str, usage: Usage, cache_write_tokens: int = 0) -> float | None:
    """In US dollars, or None for a model of unknown price."""
    if price := choice.prices.get(model):
        return (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
    if not _has_published_price(model, choice.provider.api):
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=min(usage.cached_tokens, usage.input_tokens),
        cache_write_tokens=cache_write_tokens,
    )
    return float(genai_prices.calc_price(tokens, model, provider_id=choice.provider.api).total_price)


@lru_cache(maxsize=256)
def _has_published_price(model: str, api: str) -> bool:
    """The library remembers only the models that it found, and holds any other against its whole list again."""
    import genai_prices

    try:
        genai_prices.calc_price(genai_prices.Usage(), model, provider_id=api)
    except LookupError:
        return False
    return True


def require_price(choice: ModelChoice, model: str) -> None:
    """A limit on cost that cannot be enforced is refused."""
    if choice.budget.max_cost_usd is not None and cost_of(choice, model, Usage()) is None:
        name = model or "NAME"
        raise UsageError(
            f"--max-cost needs the price of {model or 'a named model'}. Set {PRICES_VARIABLE}={name}=INPUT/OUTPUT "
            "(US dollars for a million tokens), or use --max-tokens."
        )
