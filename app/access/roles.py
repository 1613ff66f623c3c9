"""What each role may do."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    ADMIN = "admin"
    SUPERVISOR = "supervisor"
    ANALYST = "analyst"
    AUDITOR = "auditor"
    SUBMITTER = "submitter"


class Permission(StrEnum):
    """Each value completes the sentence "This role may ..."."""

    SUBMIT_BATCHES = "submit batches"
    READ_BATCHES = "read batches"
    READ_OTHERS_BATCHES = "read others' batches"
    CANCEL_BATCHES = "cancel batches"
    CANCEL_OTHERS_BATCHES = "cancel others' batches"
    DELETE_BATCHES = "delete batches"
    REQUEST_EXPLANATIONS = "request explanations"
    READ_MODELS = "read models"
    PROMOTE_MODELS = "promote models"
    RETRAIN_MODELS = "retrain models"
    REPLAY_BATCHES = "replay batches"
    DRAW_SAMPLES = "draw samples"
    READ_ALERTS = "read alerts"
    READ_AUDIT = "read the audit log"
    READ_ACCESS = "list people and keys"
    READ_METRICS = "read metrics"


_AUDITOR = {Permission.READ_BATCHES, Permission.READ_OTHERS_BATCHES, Permission.READ_MODELS}
_ANALYST = _AUDITOR | {
    Permission.SUBMIT_BATCHES,
    Permission.CANCEL_BATCHES,
    Permission.REQUEST_EXPLANATIONS,
}
PERMISSIONS: dict[Role, set[Permission]] = {
    Role.ADMIN: set(Permission),
    Role.SUPERVISOR: _ANALYST | {Permission.CANCEL_OTHERS_BATCHES, Permission.DELETE_BATCHES},
    Role.ANALYST: _ANALYST,
    Role.AUDITOR: _AUDITOR,
    Role.SUBMITTER: {Permission.SUBMIT_BATCHES, Permission.READ_BATCHES},
}


@dataclass(frozen=True)
class Caller:
    """Who is asking. `id` owns what they make, and `name` is for people to read."""

    id: str
    name: str
    role: Role

    def may(self, permission: Permission) -> bool:
        return permission in PERMISSIONS[self.role]
