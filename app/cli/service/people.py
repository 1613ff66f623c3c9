"""`sinktrace people`."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from sinktrace.app.kit.roles import STAFF_ROLES, Role
from sinktrace.app.kit.terminal import echo_columns, minute

T = TypeVar("T")
_ROLES = click.Choice([role.value for role in STAFF_ROLES])
_password_option = click.option(
    "--password-stdin",
    is_flag=True,
    help="Read the password from standard input. Otherwise one is made up and printed.",
)


@click.group()
def people() -> None:
    """Manage who can sign in to the workbench."""


@people.command()
@click.option("--role", type=_ROLES, required=True, help="What the person may do.")
@_password_option
@click.argument("name")
def create(role: str, password_stdin: bool, name: str) -> None:
    """Add a person, and print their password. It cannot be shown again."""
    from sinktrace.app.access.people import create_person

    _change_with_password(password_stdin, create_person, name, Role(role))


@people.command("list")
def list_() -> None:
    """Show everybody's name and role."""
    from sinktrace.app.access.people import list_people
    from sinktrace.app.home import open_context

    with open_context() as context, context.database.read() as session:
        found = list_people(session)
    echo_columns(
        ["NAME", "ROLE", "CREATED (UTC)", "STATE"],
        ([p.name, p.role, minute(p.created_at), p.state] for p in found),
    )


@people.command("set-role")
@click.argument("name")
@click.argument("role", type=_ROLES)
def set_role_(name: str, role: str) -> None:
    """Change a role, and revoke the person's keys that can do more than the new one."""
    from sinktrace.app.access.people import set_role

    _change(set_role, name, Role(role))
    click.echo(f"{name} is now {role}.")


@people.command()
@_password_option
@click.argument("name")
def reset_password(password_stdin: bool, name: str) -> None:
    """Print a new password for a person, and sign them out everywhere."""
    from sinktrace.app.access.credentials import check_passwords_are_on
    from sinktrace.app.access.people import set_password
    from sinktrace.app.kit.settings import Settings

    check_passwords_are_on(Settings.from_environment())
    _change_with_password(password_stdin, set_password, name)


@people.command()
@click.argument("name")
def remove(name: str) -> None:
    """End a person's sessions, revoke their keys and free their alerts."""
    from sinktrace.app.access.people import remove_person

    _change(remove_person, name)


@people.command()
@_password_option
@click.argument("name")
def reinstate(password_stdin: bool, name: str) -> None:
    """Let a removed person sign in again, and print their new password."""
    from sinktrace.app.access.people import reinstate_person

    _change_with_password(password_stdin, reinstate_person, name)


@people.command()
@click.argument("name")
def sign_in_link(name: str) -> None:
    """Print a link that signs a person in once, as when the provider is down."""
    from sinktrace.app.access.sessions import LINK_MINUTES, create_link
    from sinktrace.app.home import open_context

    with open_context() as context, context.database.write() as session:
        code = create_link(session, name)
    click.echo(f"{context.settings.public_url or 'http://127.0.0.1:8000'}/sign-in/link#{code}")
    click.echo(f"It works once, within {LINK_MINUTES} minutes.", err=True)


@people.command()
def identities() -> None:
    """Show the identities of single sign-on, and first those that wait for an admin."""
    from sinktrace.app.access.sign_on.identities import list_identities
    from sinktrace.app.home import open_context

    with open_context() as context, context.database.read() as session:
        found = list_identities(session)
    rows = []
    for each, person in found:
        linked = "linked" if person and person.vouched_for else "not vouched for"
        state = linked if person else f"waiting: {each.waits_because}"
        told = [each.name, each.email, each.role, minute(each.seen_at), person and person.name]
        rows.append([each.subject, *(cell or "-" for cell in told), each.issuer, state])
    header = ["SUBJECT", "NAME", "E-MAIL", "ROLE", "SEEN (UTC)", "PERSON", "ISSUER", "STATE"]
    echo_columns(header, rows)


@people.command("link")
@click.argument("name")
@click.argument("subject")
def link_(name: str, subject: str) -> None:
    """Let the provider's SUBJECT sign on as a person, whose password and sessions end.

    If its first sign-on made another person, and nobody has vouched for them, they are removed.
    """
    from sinktrace.app.access.sign_on.identities import link
    from sinktrace.app.kit.settings import Settings

    _change(link, name, Settings.from_environment().oidc_issuer, subject)
    click.echo(f"Linked {name}, who now has no password.")


@people.command("unlink")
@click.argument("name")
def unlink_(name: str) -> None:
    """End a person's link, sessions and keys. Their identity then waits for an admin."""
    from sinktrace.app.access.sign_on.identities import unlink

    _change(unlink, name)
    click.echo(f"Unlinked {name}.")


@people.command("admit")
@click.option("--name", help="The new person's name.  [default: the provider's for them]")
@click.argument("subject")
def admit_(name: str | None, subject: str) -> None:
    """Make a new person of a waiting identity, who has no account here."""
    from sinktrace.app.access.sign_on.identities import admit
    from sinktrace.app.kit.settings import Settings

    identity = _change(admit, name, Settings.from_environment().oidc_issuer, subject)
    click.echo(f"Admitted {name or identity.name} as {identity.role}.")


@people.command("vouch")
@click.argument("name")
def vouch_(name: str) -> None:
    """Say that somebody made by their first sign-on has no other account or key here."""
    from sinktrace.app.access.sign_on.second_person import vouch

    _change(vouch, name)
    click.echo(f"Vouched for {name}.")


def _change(change: Callable[..., T], *arguments: Any) -> T:
    """Makes the change, and names the keys and people that it ended."""
    from sinktrace.app.access.keys import list_keys
    from sinktrace.app.access.people import list_people
    from sinktrace.app.home import open_context
    from sinktrace.app.kit.audit.log import COMMAND_LINE
    from sinktrace.app.kit.database import take_turns

    with open_context() as context, context.database.write() as session:
        take_turns(session.connection(), "access")
        present = [person for person in list_people(session) if not person.removed_at]
        active = [key for key in list_keys(session) if not key.revoked_at]
        changed = change(session, COMMAND_LINE, *arguments)
    for key in active:
        if key.revoked_at:
            click.echo(f"Revoked the key {key.name} ({key.role}).", err=True)
    for person in present:
        if person.removed_at:
            click.echo(f"Removed {person.name}.")
    return changed


def _change_with_password(given: bool, change: Callable[..., Any], *arguments: Any) -> None:
    from sinktrace.app.access.credentials import check_passwords_are_on, first_password
    from sinktrace.app.kit.settings import Settings

    settings = Settings.from_environment()
    if given:
        check_passwords_are_on(settings)
    password = sys.stdin.readline().rstrip("\r\n") if given else first_password(settings)
    if not _change(change, *arguments, password).has_password:
        click.echo("They have no password, and get in by single sign-on or a link.", err=True)
    elif not given:
        click.echo(password)
