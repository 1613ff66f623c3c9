"""What the web process sets up for access as it starts. It does not contact the provider."""

from fastapi import FastAPI
from sqlalchemy import delete, exists, select

from sinktrace.app.access.key_uses import KeyUses
from sinktrace.app.access.sign_on.provider import Provider
from sinktrace.app.access.sign_on.settings import sign_on_settings
from sinktrace.app.access.tables import SignIn, SignInMethod
from sinktrace.app.kit.context import Context


def start_access(app: FastAPI, context: Context) -> None:
    settings = sign_on_settings(context.settings)
    app.state.provider = settings and Provider(settings)
    app.state.key_uses = KeyUses(context.database)
    if not context.settings.passwords:
        _end_password_sessions(context)


def _end_password_sessions(context: Context) -> None:
    """Or they would be good again if passwords were switched back on."""
    by_password = SignIn.method == SignInMethod.PASSWORD
    with context.database.read() as session:
        found = session.scalar(select(exists().where(by_password)))
    if found:
        with context.database.write() as session:
            session.execute(delete(SignIn).where(by_password))
