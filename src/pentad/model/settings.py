"""What `pentad.toml` can set, with the defaults. Each class is one table of that file."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from pentad.model.constraint import Constraint

MIB = 1 << 20
USUAL_PORT = 8700
USUAL_ADDRESS = f"http://127.0.0.1:{USUAL_PORT}"

Text = Annotated[str, Constraint(min_length=1)]
Share = Annotated[float, Constraint(allow_inf_nan=False, ge=0, le=1)]
Count = Annotated[int, Constraint(ge=0, le=10**15)]
Amount = Annotated[float, Constraint(allow_inf_nan=False, ge=0, le=10**15)]
# Where 0 would leave nothing that could be done.
Positive = Annotated[int, Constraint(gt=0, le=10**15)]
PositiveAmount = Annotated[float, Constraint(allow_inf_nan=False, gt=0, le=10**15)]
Origin = Annotated[str, Constraint(pattern=r"^https?://[^/?#@\s]+/?$")]

Role = Literal["viewer", "reviewer", "editor", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "reviewer", "editor", "admin")


@dataclass(frozen=True, kw_only=True)
class CriticSettings:
    # Parts of an agent's name or role.
    names: tuple[Text, ...] = (
        *("critic", "review", "check", "verif"),
        *("비평", "비판", "크리틱", "검토", "리뷰어", "검수", "점검", "검증", "심사"),
    )
    approval_word: Text = "APPROVE"


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    tools: tuple[Text, ...] = ("search", "retriev", "검색")  # parts of a tool's name


@dataclass(frozen=True, kw_only=True)
class Price:
    """US dollars per million tokens."""

    input: Amount
    output: Amount
    cached: Amount | None = None
    cache_write: Amount | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    file_bytes: Positive = 2048 * MIB
    decompressed_bytes: Positive = 4096 * MIB
    document_bytes: Positive = 64 * MIB  # read at once: a line, a JSON document, a table
    run_bytes: Positive = 16 * MIB
    runs: Positive = 500_000  # in one import
    nesting: Annotated[int, Constraint(gt=0, le=200)] = 100  # the JSON writer stores no more
    sql_seconds: PositiveAmount = 10.0
    sql_rows: Positive = 1_000_000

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

    model: Text  # openai:MODEL, anthropic:MODEL or command:CMD
    base_url: Text | None = None
    api_key_env: Text | None = None  # the variable that holds the key, never the key itself
    headers_env: Text | None = None  # the variable that holds `Name: value` lines
    concurrency: Positive | None = None
    requests_per_minute: PositiveAmount | None = None
    timeout_seconds: PositiveAmount | None = None
    max_output_tokens: Positive | None = None
    options: dict[str, object] = field(default_factory=dict)  # added to each request's body


@dataclass(frozen=True, kw_only=True)
class JudgingSettings:
    concurrency: Positive = 16  # calls in flight, for each judge
    requests_per_minute: PositiveAmount | None = None
    timeout_seconds: PositiveAmount = 120.0
    retries: Count = 5  # after a rate limit, a server's error or a timeout
    wait_seconds: Amount = 300.0  # how long a command waits for a judge that went away
    cache: bool = True
    max_cost_usd: Amount | None = None  # for one command
    daily_cost_usd: Amount | None = None  # for everything that shares the store, by UTC day


@dataclass(frozen=True, kw_only=True)
class FindingMargins:
    """How far a deeper figure must fall short before the board reports it."""

    illusory_citations: Share = 0.15
    misattributed_claims: Share = 0.15
    brittle_grader: Share = 0.0
    hollow_search: Share = 0.25
    rubber_stamp_critic: Share = 0.5
    flaky_tasks: Share = 0.15


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    body_bytes: Positive = 64 * MIB  # as sent, and again once inflated
    cases_per_request: Positive = 10_000
    requests_per_second: Positive = 5000  # for each key, at each server
    backlog_spans: Positive = 100_000  # that are acknowledged and not yet settled
    busy_seconds: Amount = 8.0  # how long a request waits for the store; exporters give up at 10
    url: Origin | None = None  # at which people reach it, for links and single sign-on


@dataclass(frozen=True, kw_only=True)
class SignOnSettings:
    """Single sign-on by OpenID Connect. It is on where there is an issuer."""

    issuer: Text | None = None
    client_id: Text | None = None
    client_secret_env: Text = "PENTAD_SIGN_ON_SECRET"  # the variable, never the secret itself
    scopes: tuple[Text, ...] = ("email", "profile")
    trust_emails: bool = False  # where the provider does not say whether it verified them
    # Who gets in with no invitation, and as what.
    domains: tuple[Text, ...] = ()
    groups: tuple[Text, ...] = ()
    groups_claim: Text = "groups"
    project: Text = "default"
    role: Role = "viewer"


@dataclass(frozen=True, kw_only=True)
class ReviewSettings:
    overlap: Share = 0.2  # of the items, which are dealt to a second person too


@dataclass(frozen=True, kw_only=True)
class RetentionSettings:
    days: Annotated[int, Constraint(gt=0, le=36_500)] | None = None  # for which traces are kept


@dataclass(frozen=True, kw_only=True)
class JobSettings:
    in_server: bool = True  # whether `pentad serve` works off jobs itself
    at_once: Positive = 32
    attempts: Positive = 5
    retry_seconds: Amount = 2.0  # before the second attempt; each later wait is four times longer
    lease_seconds: PositiveAmount = 8.0  # how long a dead worker's jobs wait


@dataclass(frozen=True, kw_only=True)
class OnlineSettings:
    """Mostly, how long nothing must have arrived for something before it is scored."""

    quiet_seconds: Amount = 5.0  # a trace; exporters send a batch this often
    rootless_seconds: Amount = 300.0  # a trace whose root has not come
    light_traffic: Count = 60  # traces a minute, whose claims are checked while there is no rule
    thread_idle_seconds: Amount = 300.0  # a thread, unless its rule says otherwise


# An attribute, a JSON path such as $.steps[-1].text, or an attribute and then a path.
Place = Annotated[str, Constraint(min_length=1, pattern=r"^[^$]*(\$(\.[^.\[]+|\[-?\d{1,9}\])*)?$")]


@dataclass(frozen=True, kw_only=True)
class TraceSettings:
    """Where an application's traces have the question and the answer."""

    input: tuple[Place, ...] = ()
    output: tuple[Place, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False)  # its address may be a secret
class ChannelSettings:
    """Where alerts' messages go. A key that ends in `_env` names the variable with the value."""

    url: Text | None = None  # http, https, smtp or smtps
    url_env: Text | None = None
    kind: Literal["webhook", "slack", "email"] | None = None  # by default, as the address shows
    secret: Text | None = None  # signs a webhook, or is the password for email
    secret_env: Text | None = None
    to: tuple[Text, ...] = ()
    sender: Text | None = None
    username: Text | None = None
    starttls: bool | None = None  # by default, everywhere but on loopback
    timeout_seconds: PositiveAmount = 10.0


@dataclass(frozen=True, kw_only=True)
class AlertSettings:
    check_seconds: PositiveAmount = 60.0


@dataclass(frozen=True, kw_only=True)
class Settings:
    db: Text = ".pentad/pentad.db"
    judge: Text | None = None
    verifier: Text = "local"
    critic: CriticSettings = field(default_factory=CriticSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    prices: dict[str, Price] = field(default_factory=dict)  # by model name
    limits: Limits = field(default_factory=Limits)
    masking: MaskingSettings = field(default_factory=MaskingSettings)
    judges: dict[str, JudgeSettings] = field(default_factory=dict)  # by name
    judging: JudgingSettings = field(default_factory=JudgingSettings)
    findings: FindingMargins = field(default_factory=FindingMargins)
    server: ServerSettings = field(default_factory=ServerSettings)
    sign_on: SignOnSettings = field(default_factory=SignOnSettings)
    review: ReviewSettings = field(default_factory=ReviewSettings)
    retention: RetentionSettings = field(default_factory=RetentionSettings)
    jobs: JobSettings = field(default_factory=JobSettings)
    online: OnlineSettings = field(default_factory=OnlineSettings)
    traces: TraceSettings = field(default_factory=TraceSettings)
    alerts: AlertSettings = field(default_factory=AlertSettings)
    channels: dict[str, ChannelSettings] = field(default_factory=dict)  # by name

    @property
    def has_verifier(self) -> bool:
        return self.verifier.lower() != "none"

    @property
    def verifies_locally(self) -> bool:
        """At first, at least. A judge that is named `localai` does not."""
        return re.match(r"(?i)local(-large)?($|[:+])", self.verifier) is not None

    def anchored(self) -> "Settings":
        """With a `db` that means the same after a change of folder."""
        return (
            self
            if "://" in self.db
            else replace(self, db=str(Path(self.db).expanduser().absolute()))
        )
