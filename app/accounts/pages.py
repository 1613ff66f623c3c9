from fastapi import Request, Response

from sinktrace.app.accounts.charts import MOST_ASSETS, AccountCharts
from sinktrace.app.accounts.dependencies import AccountId, Period
from sinktrace.app.accounts.period import ChosenPeriod, PeriodError
from sinktrace.app.accounts.service import account_history
from sinktrace.app.alerts.dependencies import AlertReader
from sinktrace.app.feeds.dependencies import LedgerName
from sinktrace.app.ledgers.service import find_ledger
from sinktrace.app.tracing.exposure import latest_exposure
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.rendering import page_router, render

router = page_router()


@router.get("/ledgers/{name}/account")
def account_history_page(
    request: Request,
    context: AppContext,
    _: AlertReader,
    shown: Shown,
    name: LedgerName,
    account_id: AccountId,
    period: Period,
) -> Response:
    try:
        account, cause = account_history(context, name, account_id, period), None
    except PeriodError as error:
        account, cause = account_history(context, name, account_id, ChosenPeriod()), str(error)
    shown.account(account.id, account_id)
    values = {"account": account, "charts": AccountCharts(account), "most_assets": MOST_ASSETS}
    with context.database.read() as session:
        ledger = find_ledger(session, name)
    values["exposure"] = latest_exposure(context, ledger.id, None, account.id)
    status = 422 if cause else 200
    return render(request, "account_history.html", status, asked=account_id, cause=cause, **values)
