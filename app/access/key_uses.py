"""When each key was last used. A thread stores it, so no request waits for a write or fails."""

import logging
import threading
from datetime import datetime, timedelta
from queue import SimpleQueue

from sqlalchemy import update

from sinktrace.app.access.tables import ApiKey
from sinktrace.app.kit.database import Database, now
from sinktrace.app.kit.outages import log_failure

_log = logging.getLogger(__name__)
_AT_MOST_EVERY = timedelta(minutes=1)


class KeyUses:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._noted: dict[str, datetime] = {}
        self._waiting: SimpleQueue[str] = SimpleQueue()
        threading.Thread(target=self._store_forever, name="key uses", daemon=True).start()

    def note(self, key_id: str) -> None:
        last = self._noted.get(key_id)
        if last is None or now() - last >= _AT_MOST_EVERY:
            self._noted[key_id] = now()
            self._waiting.put(key_id)

    def _store_forever(self) -> None:
        while key_id := self._waiting.get():
            at = self._noted[key_id]
            # Another process may have stored a later use.
            earlier = ApiKey.last_used_at.is_(None) | (ApiKey.last_used_at < at)
            try:
                with self._database.write() as session:
                    used = update(ApiKey).where(ApiKey.id == key_id, earlier)
                    session.execute(used.values(last_used_at=at))
            except Exception as error:
                log_failure(_log, "A key's last use was not stored", error)
