"""The page of people and keys. A form that is stale, or is sent again, changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Form, Request, Response
from sqlalchemy.orm import Session

from sinktrace.app.access import keys, people
from sinktrace.app.access.credentials import check_passwords_are_on, first_password
from sinktrace.app.access.endpoints import AccessReader, Manager
from sinktrace.app.access.sign_on import identities
from sinktrace.app.access.sign_on.second_person import vouch
from sinktrace.app.access.tables import Identity, Person
from sinktrace.app.kit.database import new_id
from sinktrace.app.kit.errors import NotFoundError
from sinktrace.app.kit.roles import LONGEST_KEY_DAYS, PERMISSIONS, STAFF_ROLES, Role
from sinktrace.app.web.dependencies import AppContext
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render

router = page_router()

T = TypeVar("T")
Name = Annotated[str, Form(min_length=1, max_length=100)]
ChosenRole = Annotated[Role, Form()]
Secret = tuple[str, str]
"""What it is for, and the secret itself."""


@dataclass(frozen=True)
class PeopleForms:
    request: Request
    context: AppContext

    def show(
        self, status: int = 200, cause: str | None = None, secret: Secret | None = None
    ) -> Response:
        with self.context.database.read() as session:
            known = identities.list_identities(session)
            return render(
                self.request,
                "people.html",
                status,
                people=[
                    (person, people.fingerprint(session, person), _keys_lost(session, person))
                    for person in people.list_people(session)
                ],
                identities=[(each, identities.identity_fingerprint(each), p) for each, p in known],
                identity_of={person.id: identity for identity, person in known if person},
                issuer=self.context.settings.oidc_issuer,
                passwords=self.context.settings.passwords,
                keys=keys.list_keys(session),
                next_key_id=new_id(),
                roles=list(Role),
                staff_roles=STAFF_ROLES,
                reviewing=people.REVIEWING,
                cause=cause,
                secret=secret,
            )

    def change(self, change: Callable[[Session], object]) -> Response:
        """A `Secret` that it returns is shown in the answer itself: it must never be in a URL."""
        try:
            with self.context.database.write() as session:
                result = change(session)
        except REFUSALS as error:
            return self.show(refused_status(error), str(error))
        return self.show(secret=result) if isinstance(result, tuple) else redirect("/people")

    def give_password(self, change: Callable[[Session, str | None], Person]) -> Response:
        def give(session: Session) -> Secret | None:
            password = first_password(self.context.settings)
            person = change(session, password)
            given = password if person.has_password else None
            return (f"password for {person.name}", given) if given else None

        return self.change(give)


Page = Annotated[PeopleForms, Depends()]


@dataclass(frozen=True)
class PersonForms:
    """`seen` is the person's fingerprint as the form's page had it."""

    caller: Manager
    page: Page
    person: str
    seen: Annotated[str, Form()]

    def change(self, change: Callable[..., object], *arguments: object) -> Response:
        return self.page.change(lambda session: self._apply(session, change, *arguments))

    def give_password(self, change: Callable[..., Person]) -> Response:
        return self.page.give_password(lambda session, new: self._apply(session, change, new))

    def _apply(self, session: Session, change: Callable[..., T], *arguments: object) -> T:
        people.check_unchanged(session, self.person, self.seen)
        return change(session, self.caller.name, self.person, *arguments)


Row = Annotated[PersonForms, Depends()]


@dataclass(frozen=True)
class IdentityForms:
    caller: Manager
    page: Page
    identity: str
    seen: Annotated[str, Form()]

    def change(self, change: Callable[[Session, Identity], object]) -> Response:
        return self.page.change(
            lambda s: change(s, identities.unchanged_identity(s, self.identity, self.seen))
        )


IdentityRow = Annotated[IdentityForms, Depends()]


@router.get("/people")
def people_page(_: AccessReader, page: Page) -> Response:
    return page.show()


@router.post("/people")
def add_person(caller: Manager, page: Page, name: Name, role: ChosenRole) -> Response:
    return page.give_password(lambda s, new: people.create_person(s, caller.name, name, role, new))


@router.post("/people/keys")
def create_key(
    caller: Manager,
    page: Page,
    name: Name,
    role: ChosenRole,
    key_id: Annotated[str, Form(pattern="^[0-9a-f]{24}$")],
    days: Annotated[int | None, Form(ge=1, le=LONGEST_KEY_DAYS)] = None,
) -> Response:
    def create(session: Session) -> Secret:
        key = keys.create_own_key(session, caller, name, role, keys.expiry_after(days), key_id)
        return f"key {name.strip()}", key

    return page.change(create)


@router.post("/people/keys/{key_id}/revoke")
def revoke_key(caller: Manager, page: Page, key_id: str) -> Response:
    try:
        return page.change(lambda session: keys.revoke_key(session, key_id, caller.name))
    except NotFoundError:
        return page.show(409, "That key is no longer active.")


@router.post("/people/identities/{identity}/link")
def link_identity(row: IdentityRow, to: Annotated[str, Form()]) -> Response:
    """`to` is the person's id, a dot and their fingerprint."""
    person, _, seen = to.partition(".")

    def link(session: Session, identity: Identity) -> None:
        people.check_unchanged(session, person, seen)
        identities.link(session, row.caller.name, person, identity.issuer, identity.subject)

    return row.change(link)


@router.post("/people/identities/{identity}/admit")
def admit_identity(row: IdentityRow, name: Name) -> Response:
    return row.change(
        lambda s, it: identities.admit(s, row.caller.name, name, it.issuer, it.subject)
    )


@router.post("/people/{person}/unlink")
def unlink_identity(row: Row) -> Response:
    return row.change(identities.unlink)


@router.post("/people/{person}/vouch")
def vouch_for_person(row: Row) -> Response:
    return row.change(vouch, row.caller.person)


@router.post("/people/{person}/role")
def change_role(row: Row, role: ChosenRole) -> Response:
    return row.change(people.set_role, role)


@router.post("/people/{person}/password")
def reset_password(row: Row) -> Response:
    check_passwords_are_on(row.page.context.settings)
    return row.give_password(people.set_password)


@router.post("/people/{person}/remove")
def remove_person(row: Row) -> Response:
    return row.change(people.remove_person)


@router.post("/people/{person}/reinstate")
def reinstate(row: Row) -> Response:
    return row.give_password(people.reinstate_person)


def _keys_lost(session: Session, person: Person) -> dict[Role | None, list[str]]:
    """The keys that each new role would revoke. None stands for removal."""
    held = keys.keys_held(session, person.name)
    return {
        role: [
            f"“{key.name}” ({key.role})"
            for key in held
            if not role or key.exceeds(PERMISSIONS[role])
        ]
        for role in (None, *STAFF_ROLES)
    }
