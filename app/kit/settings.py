"""What an operator can set. Each setting is SINKTRACE_ and its name in capitals."""

import re
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from sinktrace.ingest.options import Limits
from sinktrace.models.errors import InputError
from sinktrace.models.scoring.ranking import SHARD_SIZE
from sinktrace.models.tracing.look_back import TRACE_DAYS

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SINKTRACE_", env_ignore_empty=True, frozen=True)

    home: Path = Path("~/.sinktrace")
    database_url: str | None = Field(default=None, repr=False)
    storage_url: str | None = Field(default=None, repr=False)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    trusted_proxies: str = "127.0.0.1,::1"
    public_url: str = ""
    webhook_hosts: str = ""

    # Checked where they are used, in access/sign_on/settings.py, so a worker needs no secret.
    passwords: bool = True
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: SecretStr = SecretStr("")
    oidc_roles: str = ""
    oidc_scopes: str = "openid profile email"
    oidc_groups_claim: str = "groups"
    oidc_name_claim: str = "preferred_username"
    oidc_ca_file: Path | None = None

    max_upload_bytes: PositiveInt = 16 * 2**30
    max_upload_files: PositiveInt = 1000
    max_json_bytes: PositiveInt = 64 * 2**20
    max_rates_bytes: PositiveInt = 16 * 2**20
    max_watchlist_bytes: PositiveInt = 64 * 2**20
    max_uploads_in_progress: int = Field(default=200, ge=2)
    request_timeout_seconds: float = Field(default=60, gt=0, allow_inf_nan=False)
    max_waiting_batches: PositiveInt = 100
    max_waiting_explanations: PositiveInt = 100
    max_attempts: int = Field(default=3, ge=1, le=10)
    worker_timeout_seconds: float = Field(default=20, ge=5)
    poll_seconds: float = Field(default=0.05, gt=0, le=60)
    shard_size: PositiveInt = SHARD_SIZE
    max_workings_size: int = Field(default=3_000_000, ge=0)
    whole_batches: PositiveInt = 2
    trace_days: PositiveInt = TRACE_DAYS
    list_confirmed: bool = True
    alert_due_days: PositiveInt = 30
    report_due_days: int = Field(default=30, ge=1, le=3650)
    session_hours: PositiveInt = 12
    reading_limits: Limits = Field(default_factory=Limits.from_environment)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("trusted_proxies")
    @classmethod
    def _addresses(cls, given: str) -> str:
        """uvicorn would pass over a mistyped address in silence."""
        return ",".join(str(ip_network(each.strip())) for each in given.split(","))

    @field_validator("webhook_hosts")
    @classmethod
    def _hosts(cls, given: str) -> str:
        hosts = []
        for host in given.lower().replace(",", " ").split():
            try:
                hosts.append(str(ip_address(host.strip("[]"))))
            except ValueError:
                if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*", host):
                    raise ValueError(
                        f"{host!r} is not a host. List names in ASCII, or addresses, with no "
                        "scheme, port, path or wildcard"
                    ) from None
                hosts.append(host)
        return ",".join(hosts)

    @field_validator("public_url")
    @classmethod
    def _origin(cls, given: str) -> str:
        """Where people and other systems reach the service, whose paths start at the root."""
        url = urlsplit(given)
        origin = f"{url.scheme}://{url.netloc}"
        if given and not (url.scheme in ("http", "https") and url.hostname):
            raise ValueError("it must be like https://sinktrace.example.com")
        if given and (given.rstrip("/").lower() != origin.lower() or url.username):
            raise ValueError("it must hold only a scheme, a host and a port")
        return given and origin

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"SINKTRACE_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
