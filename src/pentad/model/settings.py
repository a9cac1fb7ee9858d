"""What `pentad.toml` can set, with the defaults. Each class is one table of that file."""

from dataclasses import dataclass, field

MIB = 1 << 20


@dataclass(frozen=True, kw_only=True)
class CriticSettings:
    # Parts of an agent's name or role.
    names: tuple[str, ...] = (
        *("critic", "review", "check", "verif"),
        *("비평", "비판", "크리틱", "검토", "리뷰어", "검수", "점검", "검증", "심사"),
    )
    approval_word: str = "APPROVE"


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    tools: tuple[str, ...] = ("search", "retriev", "검색")  # parts of a tool's name


@dataclass(frozen=True, kw_only=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    file_bytes: int = 2048 * MIB
    decompressed_bytes: int = 4096 * MIB
    document_bytes: int = 64 * MIB  # read at once: a line, a JSON document, a table
    run_bytes: int = 16 * MIB
    runs: int = 500_000  # in one import
    nesting: int = 100
    sql_seconds: float = 10.0
    sql_rows: int = 1_000_000

    @property
    def values(self) -> int:
        """In what is read at once. In memory each can take a hundred times its length."""
        return max(self.document_bytes // 16, 1 << 20)


@dataclass(frozen=True, kw_only=True)
class MaskingSettings:
    """What is masked besides secrets, card numbers and national id numbers."""

    emails: bool = False
    phones: bool = False


@dataclass(frozen=True, kw_only=True)
class JudgeSettings:
    """A named judge. Whatever it leaves out comes from `[judging]`."""

    model: str  # openai:MODEL, anthropic:MODEL or command:CMD
    base_url: str | None = None
    api_key_env: str | None = None  # the variable that holds the key, never the key itself
    headers_env: str | None = None  # the variable that holds `Name: value` lines
    concurrency: int | None = None
    requests_per_minute: float | None = None
    timeout_seconds: float | None = None
    max_output_tokens: int | None = None
    options: dict[str, object] = field(default_factory=dict)  # added to each request's body


@dataclass(frozen=True, kw_only=True)
class JudgingSettings:
    concurrency: int = 16  # calls in flight, for each judge
    requests_per_minute: float | None = None
    timeout_seconds: float = 120.0
    retries: int = 5  # after a rate limit, a server's error or a timeout
    cache: bool = True
    max_cost_usd: float | None = None  # for one command
    daily_cost_usd: float | None = None  # for everything that shares the store, by UTC day


@dataclass(frozen=True, kw_only=True)
class FindingMargins:
    """How far a deeper figure must fall short before the board reports it."""

    illusory_citations: float = 0.15
    misattributed_claims: float = 0.15
    brittle_grader: float = 0.0
    hollow_search: float = 0.25
    rubber_stamp_critic: float = 0.5
    flaky_tasks: float = 0.15


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    body_bytes: int = 64 * MIB  # as sent, and again once inflated
    cases_per_request: int = 10_000
    requests_per_second: int = 5000  # for each key, at each server
    busy_seconds: float = 8.0  # how long a write waits for SQLite; exporters give up at 10


@dataclass(frozen=True, kw_only=True)
class JobSettings:
    in_server: bool = True  # whether `pentad serve` works off jobs itself
    at_once: int = 32
    attempts: int = 5
    retry_seconds: float = 2.0  # before the second attempt; each later wait is four times longer
    lease_seconds: float = 8.0  # how long a dead worker's jobs wait


@dataclass(frozen=True, kw_only=True)
class OnlineSettings:
    """How long nothing must have arrived for something before it is scored."""

    quiet_seconds: float = 5.0  # a trace; exporters send a batch this often
    rootless_seconds: float = 300.0  # a trace whose root has not come
    thread_idle_seconds: float = 300.0  # a thread, unless its rule says otherwise


@dataclass(frozen=True, kw_only=True)
class Settings:
    db: str = ".pentad/pentad.db"
    judge: str | None = None
    verifier: str = "local"
    critic: CriticSettings = field(default_factory=CriticSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    prices: dict[str, Price] = field(default_factory=dict)  # by model name
    limits: Limits = field(default_factory=Limits)
    masking: MaskingSettings = field(default_factory=MaskingSettings)
    judges: dict[str, JudgeSettings] = field(default_factory=dict)  # by name
    judging: JudgingSettings = field(default_factory=JudgingSettings)
    findings: FindingMargins = field(default_factory=FindingMargins)
    server: ServerSettings = field(default_factory=ServerSettings)
    jobs: JobSettings = field(default_factory=JobSettings)
    online: OnlineSettings = field(default_factory=OnlineSettings)
