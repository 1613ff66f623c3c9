from fastapi import APIRouter

from sinktrace.app.accounts.dependencies import AccountId, Period
from sinktrace.app.accounts.schemas import AccountHistory
from sinktrace.app.accounts.service import account_history
from sinktrace.app.alerts.dependencies import AlertReader
from sinktrace.app.feeds.dependencies import LedgerName
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/ledgers", tags=["Ledgers"], responses=problems(401, 403))


@router.get("/{name}/account", responses=problems(404))
def get_account(
    context: AppContext,
    _: AlertReader,
    shown: Shown,
    name: LedgerName,
    account_id: AccountId,
    period: Period,
) -> AccountHistory:
    """An account's scores and volume over time, with all its alerts. For an owner, or one of its
    accounts, all of them together."""
    account = account_history(context, name, account_id, period)
    shown.account(account.id, account_id)
    return account
