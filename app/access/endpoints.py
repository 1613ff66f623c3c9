from typing import Annotated

from fastapi import APIRouter, Path
from sqlalchemy.orm import Session

from sinktrace.app.access import keys, people, schemas
from sinktrace.app.access.credentials import check_passwords_are_on, first_password, new_password
from sinktrace.app.access.guard import requires
from sinktrace.app.access.schemas import IdentityState, KeyState, PersonState, PersonWithPassword
from sinktrace.app.access.sign_on import identities
from sinktrace.app.access.sign_on.second_person import vouch
from sinktrace.app.access.tables import Identity, Person
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.web.dependencies import AppContext
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1", tags=["Access"], responses=problems(401, 403))

AccessReader = Annotated[Caller, requires(Permission.READ_ACCESS)]
Manager = Annotated[Caller, requires(Permission.MANAGE_ACCESS)]
Who = Annotated[str, Path(description="The person's id or name.")]
KeyId = Annotated[str, Path(description="The key's id, which is not the key.")]


@router.get("/people")
def list_people(context: AppContext, _: AccessReader) -> schemas.People:
    """Everybody who can sign in, and then those who were removed."""
    with context.database.read() as session:
        found = people.list_people(session)
    return schemas.People(items=[PersonState.model_validate(person) for person in found])


@router.post("/people", status_code=201, responses=problems(409))
def add_person(context: AppContext, caller: Manager, body: schemas.NewPerson) -> PersonWithPassword:
    """Add a person, with a new password. Names are kept in lower case."""
    password = first_password(context.settings)
    with context.database.write() as session:
        person = people.create_person(session, caller.name, body.name, body.role, password)
    return _with_password(person, password)


@router.put("/people/{person}/role", responses=problems(404, 409))
def change_role(
    context: AppContext, caller: Manager, person: Who, body: schemas.RoleChange
) -> PersonState:
    """Change a role at once, and revoke the person's keys that can do more than the new one."""
    with context.database.write() as session:
        return PersonState.model_validate(people.set_role(session, caller.name, person, body.role))


@router.post("/people/{person}/password", responses=problems(404, 409))
def reset_password(context: AppContext, caller: Manager, person: Who) -> PersonWithPassword:
    """Give a person a new password, and sign them out everywhere."""
    check_passwords_are_on(context.settings)
    password = new_password()
    with context.database.write() as session:
        return _with_password(people.set_password(session, caller.name, person, password), password)


@router.delete("/people/{person}", responses=problems(404, 409))
def remove_person(context: AppContext, caller: Manager, person: Who) -> PersonState:
    """End a person's sessions, revoke their keys and free their alerts. Their records stay."""
    with context.database.write() as session:
        return PersonState.model_validate(people.remove_person(session, caller.name, person))


@router.post("/people/{person}/reinstate", responses=problems(404, 409))
def reinstate_person(context: AppContext, caller: Manager, person: Who) -> PersonWithPassword:
    """Let a removed person sign in again, with a new password. Their keys stay revoked."""
    password = first_password(context.settings)
    with context.database.write() as session:
        found = people.reinstate_person(session, caller.name, person, password)
    return _with_password(found, password)


@router.get("/identities")
def list_identities(context: AppContext, _: AccessReader) -> schemas.Identities:
    """The identities of single sign-on: those that wait for an admin, and then the linked."""
    with context.database.read() as session:
        found = identities.list_identities(session)
        return schemas.Identities(items=[_identity(session, identity) for identity, _ in found])


@router.post("/identities/admit", status_code=201, responses=problems(404, 409))
def admit_identity(context: AppContext, caller: Manager, body: schemas.Admission) -> IdentityState:
    """Make a new person of a waiting identity. You vouch that they have no other account."""
    issuer = context.settings.oidc_issuer
    with context.database.write() as session:
        admitted = identities.admit(session, caller.name, body.name, issuer, body.subject)
        return _identity(session, admitted)


@router.put("/people/{person}/identity", responses=problems(404, 409))
def link_identity(
    context: AppContext, caller: Manager, person: Who, body: schemas.IdentityChoice
) -> IdentityState:
    """Let an identity sign on as this person, whose password and sessions end.

    If its first sign-on made another person, and nobody has vouched for them, they are removed.
    """
    issuer = context.settings.oidc_issuer
    with context.database.write() as session:
        linked = identities.link(session, caller.name, person, issuer, body.subject)
        return _identity(session, linked)


@router.delete("/people/{person}/identity", responses=problems(404, 409))
def unlink_identity(context: AppContext, caller: Manager, person: Who) -> IdentityState:
    """End a person's link, sessions and keys. The identity then waits for an admin."""
    with context.database.write() as session:
        return _identity(session, identities.unlink(session, caller.name, person))


@router.post("/people/{person}/vouch", responses=problems(404, 409))
def vouch_for_person(context: AppContext, caller: Manager, person: Who) -> PersonState:
    """Say that somebody made by their first sign-on has no other account or key here."""
    with context.database.write() as session:
        return PersonState.model_validate(vouch(session, caller.name, person, caller.person))


@router.get("/keys")
def list_keys(context: AppContext, _: AccessReader) -> schemas.Keys:
    """Every key's name, role and holder, oldest first."""
    with context.database.read() as session:
        return schemas.Keys(items=[KeyState.model_validate(k) for k in keys.list_keys(session)])


@router.post("/keys", status_code=201, responses=problems(409))
def create_key(context: AppContext, caller: Manager, body: schemas.NewKey) -> schemas.KeyWithSecret:
    """Make a key. You are its holder, so what it decides counts as your decision."""
    with context.database.write() as session:
        key = keys.create_own_key(session, caller, body.name, body.role, body.expires_at)
        stored = KeyState.model_validate(keys.find_key(session, key))
    return schemas.KeyWithSecret(**stored.model_dump(), key=key)


@router.delete("/keys/{key_id}", responses=problems(404, 409))
def revoke_key(context: AppContext, caller: Manager, key_id: KeyId) -> KeyState:
    """Stop a key from working, at once."""
    with context.database.write() as session:
        return KeyState.model_validate(keys.revoke_key(session, key_id, caller.name))


def _with_password(person: Person, password: str | None) -> PersonWithPassword:
    state = PersonState.model_validate(person).model_dump()
    return PersonWithPassword(**state, password=password if person.has_password else None)


def _identity(session: Session, identity: Identity) -> IdentityState:
    person = identities.person_of(session, identity)
    return IdentityState.model_validate(identity).model_copy(
        update={"person": person and person.name}
    )
