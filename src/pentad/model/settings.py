"""What `pentad.toml` can set, with the defaults. Each class is one table of that file."""

from dataclasses import dataclass, field

MIB = 1 << 20


@dataclass(frozen=True, kw_only=True)
class CriticSettings:
    names: tuple[str, ...] = ("critic", "review", "check", "verif")  # parts of an agent's name
    approval_word: str = "APPROVE"


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    tools: tuple[str, ...] = ("search", "retriev")  # parts of a tool's name


@dataclass(frozen=True, kw_only=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cached: float | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    file_bytes: int = 2048 * MIB
    decompressed_bytes: int = 4096 * MIB
    nesting: int = 100
    sql_seconds: float = 10.0
    sql_rows: int = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    db: str = ".pentad/pentad.db"
    judge: str | None = None
    verifier: str = "local"
    critic: CriticSettings = field(default_factory=CriticSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    prices: dict[str, Price] = field(default_factory=dict)  # by model name
    limits: Limits = field(default_factory=Limits)
