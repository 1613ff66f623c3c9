"""The pages for signing in and out, and for changing one's own password."""

from typing import Annotated

from anyio import CapacityLimiter
from anyio.to_thread import run_sync
from fastapi import Form, Query, Request, Response
from sqlalchemy import select

from sinktrace.app.access import people, sessions
from sinktrace.app.access import sign_in_forms as forms
from sinktrace.app.access.credentials import check_passwords_are_on
from sinktrace.app.access.guard import SESSION_COOKIE, requires
from sinktrace.app.access.tables import Person
from sinktrace.app.access.tries import WINDOW, mark_cookie
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import (
    ConflictError,
    ForbiddenError,
    TooManyError,
    UnauthenticatedError,
)
from sinktrace.app.kit.roles import Caller, Permission
from sinktrace.app.web.dependencies import AppContext
from sinktrace.app.web.rendering import own_path, page_router, redirect, render
from sinktrace.models.errors import InputError

router = page_router()

Staff = Annotated[Caller, requires(Permission.USE_WORKBENCH)]
Field = Annotated[str, Form(max_length=1000)]

_MARK_SECONDS = 180 * 24 * 3600
# Each check takes 64 MiB. A flood of them waits here, and holds no thread that pages need.
_CHECKERS = CapacityLimiter(2)


@router.get("/")
def front_page(request: Request, context: AppContext) -> Response:
    return redirect("/cases" if forms.signed_in_name(request, context) else "/sign-in")


@router.get("/sign-in")
def sign_in_page(
    request: Request,
    context: AppContext,
    target: Annotated[str, Query(alias="next")] = "/",
    undone: Annotated[str, Query(description="`form` or `download`, if one led here.")] = "",
) -> Response:
    with context.database.read() as session:
        nobody = session.scalar(select(Person.id).filter_by(removed_at=None)) is None
    ended = target != "/" and SESSION_COOKIE in request.cookies
    return forms.sign_in_form(request, target, nobody=nobody, ended=ended, undone=undone)


@router.post("/sign-in")
async def sign_in(
    request: Request,
    context: AppContext,
    name: Field = "",
    password: Field = "",
    target: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    if not await forms.is_own_form(request):
        return forms.sign_in_form(request, target, 403, name, forms.EXPIRED_FORM)
    try:
        return await _start_session(request, context, own_path(target), name, password)
    except UnauthenticatedError as error:
        return forms.sign_in_form(request, target, 401, name, str(error))
    except ConflictError as error:
        return forms.sign_in_form(request, target, 403, name, str(error))
    except TooManyError as error:
        response = forms.sign_in_form(request, target, 429, name, str(error))
        response.headers["Retry-After"] = str(WINDOW.seconds)
        return response


@router.get("/sign-in/link")
def link_page(request: Request) -> Response:
    """The link's code is in its fragment, which reaches no log. Opening it uses nothing up."""
    return forms.render_form(request, "sign_in_link.html", 200, cause=None)


@router.post("/sign-in/link")
async def sign_in_by_link(request: Request, context: AppContext, code: Field = "") -> Response:
    if not await forms.is_own_form(request):
        return forms.render_form(request, "sign_in_link.html", 403, cause=forms.EXPIRED_FORM)
    try:
        token = await run_sync(sessions.sign_in_by_link, context, forms.address(request), code)
    except UnauthenticatedError as error:
        return forms.render_form(request, "sign_in_link.html", 401, cause=str(error))
    return forms.enter(request, "/", token)


@router.post("/sign-out")
def sign_out(request: Request, context: AppContext, caller: Staff) -> Response:
    with context.database.write() as session:
        sessions.sign_out(session, caller, request.cookies.get(SESSION_COOKIE, ""))
    response = redirect("/sign-in")
    forms.set_cookie(request, response, SESSION_COOKIE, "", 0)
    forms.ask_again(request, response)
    return response


@router.get("/account")
def account_page(
    request: Request, context: AppContext, caller: Staff, changed: bool = False
) -> Response:
    with context.database.read() as session:
        person = people.person_named(session, caller.person)
        linked = bool(person and people.identity_of(session, person))
    password = context.settings.passwords and bool(person and person.has_password)
    values = {"changed": changed, "password": password, "linked": linked}
    return render(request, "account.html", cause=None, **values)


@router.post("/account")
async def change_password(
    request: Request, context: AppContext, caller: Staff, current: Field, new: Field, again: Field
) -> Response:
    if caller.key_holder is not None:
        raise ForbiddenError("A key has no password. Sign in to change yours.")
    try:
        if new != again:
            raise InputError("The two new passwords differ.")
        target = "/account?changed=true"
        return await _start_session(request, context, target, caller.name, current, new)
    except (InputError, UnauthenticatedError) as error:
        cause = str(error) if isinstance(error, InputError) else "The current password is wrong."
        return render(request, "account.html", 422, changed=False, password=True, cause=cause)


async def _start_session(
    request: Request, context: Context, target: str, name: str, *passwords: str
) -> Response:
    check_passwords_are_on(context.settings)
    browser = sessions.Browser(forms.address(request), request.cookies.get(mark_cookie(name), ""))
    cookies = await run_sync(
        lambda: sessions.sign_in(context, browser, name, *passwords), limiter=_CHECKERS
    )
    response = forms.enter(request, target, cookies.token)
    forms.set_cookie(request, response, mark_cookie(name), cookies.mark, _MARK_SECONDS)
    return response
