"""`sinktrace keys`."""

import click

from sinktrace.app.kit.roles import LONGEST_KEY_DAYS, Role
from sinktrace.app.kit.terminal import echo_columns, minute


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role]),
    required=True,
    help="What the key may do.",
)
@click.option(
    "--person", metavar="NAME", help="Whose decisions the key makes.  [default: the key's name]"
)
@click.option(
    "--expires-in",
    "days",
    type=click.IntRange(1, LONGEST_KEY_DAYS),
    metavar="DAYS",
    help="Days until the key stops working.  [default: never]",
)
@click.argument("name")
def create(role: str, person: str | None, days: int | None, name: str) -> None:
    """Print a new key. It is stored hashed and cannot be shown again."""
    from sinktrace.app.access.keys import create_key, expiry_after
    from sinktrace.app.home import open_context

    with open_context() as context, context.database.write() as session:
        key = create_key(session, name, Role(role), holder=person, expires_at=expiry_after(days))
    click.echo(key)


@keys.command("list")
def list_() -> None:
    """Show every key's id, name, role, expiry and last use."""
    from sinktrace.app.access.keys import list_keys
    from sinktrace.app.home import open_context

    with open_context() as context, context.database.read() as session:
        found = list_keys(session)
    echo_columns(
        ["ID", "NAME", "ROLE", "PERSON", "CREATED (UTC)", "STATE", "EXPIRES (UTC)", "USED (UTC)"],
        (
            [k.id, k.name, k.role, k.holder, minute(k.created_at), k.state]
            + [minute(time) for time in (k.expires_at, k.last_used_at)]
            for k in found
        ),
    )


@keys.command()
@click.argument("id_or_name")
def revoke(id_or_name: str) -> None:
    """Stop a key from working, at once."""
    from sinktrace.app.access.keys import revoke_key
    from sinktrace.app.home import open_context

    with open_context() as context, context.database.write() as session:
        key = revoke_key(session, id_or_name)
    click.echo(f"Revoked {key.id} ({key.name}).")
