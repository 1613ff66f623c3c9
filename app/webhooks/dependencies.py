from typing import Annotated

from sinktrace.app.access.guard import requires
from sinktrace.app.kit.roles import Caller, Permission

WebhookManager = Annotated[Caller, requires(Permission.MANAGE_WEBHOOKS)]
