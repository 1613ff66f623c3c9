"""What each role may do."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sinktrace.app.kit.errors import ForbiddenError


class Role(StrEnum):
    ADMIN = "admin"
    SUPERVISOR = "supervisor"
    ANALYST = "analyst"
    AUDITOR = "auditor"
    SUBMITTER = "submitter"
    MONITOR = "monitor"


class Permission(StrEnum):
    """Each value completes the sentence "This role may ..."."""

    SUBMIT_BATCHES = "submit batches"
    READ_BATCHES = "read batches"
    READ_OTHERS_BATCHES = "read others' batches"
    CANCEL_BATCHES = "cancel batches"
    CANCEL_OTHERS_BATCHES = "cancel others' batches"
    DELETE_BATCHES = "delete batches"
    DELETE_DECIDED_BATCHES = "delete batches that decisions rest on"
    REQUEST_EXPLANATIONS = "request explanations"
    READ_RATES = "read rate tables"
    MANAGE_RATES = "add and delete rate tables"
    READ_WATCHLISTS = "read watchlists"
    MANAGE_WATCHLISTS = "change watchlists"
    READ_LEDGERS = "read ledgers"
    MANAGE_LEDGERS = "create ledgers, load their history and withdraw their uploads"
    READ_MODELS = "read models"
    PROMOTE_MODELS = "promote models"
    TRAIN_MODELS = "train models"
    REPLAY_BATCHES = "replay batches"
    DRAW_SAMPLES = "draw samples"
    READ_ALERTS = "read alerts"
    REVIEW_ALERTS = "review alerts"
    CONFIRM_ESCALATIONS = "confirm or return escalations"
    REOPEN_ALERTS = "reopen alerts"
    ASSIGN_ALERTS = "assign alerts to others"
    CLEAR_PARTIES = "clear known parties"
    READ_OVERVIEW = "read the overview of everyone's work"
    READ_AUDIT = "read the audit log"
    READ_ACCESS = "list people and keys"
    MANAGE_ACCESS = "manage people and keys"
    MANAGE_WEBHOOKS = "manage webhooks"
    READ_METRICS = "read metrics"
    USE_WORKBENCH = "use the workbench"


_STAFF = {
    Permission.USE_WORKBENCH,
    Permission.READ_BATCHES,
    Permission.READ_OTHERS_BATCHES,
    Permission.READ_RATES,
    Permission.READ_WATCHLISTS,
    Permission.READ_LEDGERS,
    Permission.READ_MODELS,
    Permission.READ_ALERTS,
}
_ANALYST = _STAFF | {
    Permission.SUBMIT_BATCHES,
    Permission.CANCEL_BATCHES,
    Permission.REQUEST_EXPLANATIONS,
    Permission.REVIEW_ALERTS,
}
_SUPERVISOR = _ANALYST | {
    Permission.CANCEL_OTHERS_BATCHES,
    Permission.DELETE_BATCHES,
    Permission.REPLAY_BATCHES,
    Permission.DRAW_SAMPLES,
    Permission.CONFIRM_ESCALATIONS,
    Permission.REOPEN_ALERTS,
    Permission.ASSIGN_ALERTS,
    Permission.CLEAR_PARTIES,
    Permission.MANAGE_RATES,
    Permission.MANAGE_WATCHLISTS,
    Permission.MANAGE_LEDGERS,
    Permission.READ_OVERVIEW,
    Permission.READ_AUDIT,
}
_AUDITOR = _STAFF | {
    Permission.READ_OVERVIEW,
    Permission.READ_AUDIT,
    Permission.READ_ACCESS,
    Permission.READ_METRICS,
}
PERMISSIONS: dict[Role, set[Permission]] = {
    Role.ADMIN: set(Permission),
    Role.SUPERVISOR: _SUPERVISOR,
    Role.ANALYST: _ANALYST,
    Role.AUDITOR: _AUDITOR,
    Role.SUBMITTER: {Permission.SUBMIT_BATCHES, Permission.READ_BATCHES, Permission.READ_RATES},
    Role.MONITOR: {Permission.READ_METRICS},
}
STAFF_ROLES = [role for role in Role if Permission.USE_WORKBENCH in PERMISSIONS[role]]
LONGEST_KEY_DAYS = 3650


@dataclass(frozen=True)
class Caller:
    """Who is asking. `id` owns what they make, and `name` is for people to read."""

    id: str
    name: str
    role: Role
    key_holder: str | None = None
    key_expires_at: datetime | None = None

    @property
    def person(self) -> str:
        """Who answers for what is done: the same for a person and for each of their keys."""
        return self.key_holder or self.name

    def may(self, permission: Permission) -> bool:
        return permission in PERMISSIONS[self.role]


def check_permission(caller: Caller, permission: Permission) -> None:
    if not caller.may(permission):
        raise ForbiddenError(f"The role {caller.role} may not {permission}.")
