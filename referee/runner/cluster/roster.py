"""Follows the workers of a cluster as they join, are admitted or refused, and are lost."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from referee.base.errors import HostError
from referee.base.text import printable
from referee.runner.cluster.admission import Admission, Admitted

_log = logging.getLogger(__name__)

_SECONDS_OF_SILENCE = 60  # Dask itself keeps a silent worker for five minutes
_SECONDS_BEFORE_ASKING_AGAIN = 3
_SECONDS_WITHOUT_WORKERS = 30 * 60  # a batch system can take a while
_ADMISSIONS_AT_ONCE = 8


@dataclass
class Worker:
    address: str
    name: str
    is_present: bool = True
    admitted: Admitted | None = None
    refusal: str | None = None
    trial: Future[Admitted] | None = None
    next_trial: float = 0
    last_seen: float = 0  # by the scheduler's clock
    heard: float = 0  # by ours


class Roster:
    def __init__(self, admission: Admission, on_news: Callable[[], None]) -> None:
        self._admission = admission
        self._on_news = on_news
        self._workers: dict[str, Worker] = {}
        self._trials = ThreadPoolExecutor(_ADMISSIONS_AT_ONCE)
        self._idle_since: float | None = None

    def close(self) -> None:
        for worker in self._workers.values():
            worker.is_present = False
        self._trials.shutdown(cancel_futures=True)

    def refresh(self) -> list[Worker]:
        """Those that have been admitted since the last call. Raises HostError if none can be hoped for."""
        self._take_attendance()
        admitted = [worker for worker in self._workers.values() if self._advance(worker)]
        self._require_hope()
        return admitted

    def drop(self, worker: Worker) -> None:
        """Forget a worker. If it is in fact still there, it is met as a new one."""
        worker.is_present, worker.admitted = False, None
        self._workers.pop(worker.address, None)

    def _take_attendance(self) -> None:
        client, now = self._admission.client, time.monotonic()
        if client.status != "running" or client.scheduler is None:
            raise HostError("The connection to the Dask scheduler is lost.")
        try:
            # Not `scheduler_info`: its answer can be an old one, or be replaced by one that lacks workers.
            present = client.sync(client.scheduler.identity, n_workers=-1)["workers"]
        except OSError:
            return  # the client is connecting again, or its status will show that it has given up
        for address, details in present.items():
            worker = self._workers.setdefault(address, Worker(address, printable(str(details["name"]))))
            if details["last_seen"] != worker.last_seen:
                worker.last_seen, worker.heard = details["last_seen"], now
        for worker in list(self._workers.values()):
            if worker.address not in present or now - worker.heard > _SECONDS_OF_SILENCE:
                self.drop(worker)

    def _advance(self, worker: Worker) -> bool:
        """Begin or conclude a worker's admission. True if it has just been admitted."""
        if worker.admitted or worker.refusal or time.monotonic() < worker.next_trial:
            return False
        if worker.trial is None:
            worker.trial = self._trials.submit(
                self._admission.admit, worker.address, lambda: worker.is_present
            )
            worker.trial.add_done_callback(lambda _trial: self._on_news())
        if not worker.trial.done():
            return False
        trial, worker.trial = worker.trial, None
        if error := trial.exception():
            worker.refusal = f"Worker {worker.name} is refused: {printable(str(error) or repr(error))}"
            _log.warning(worker.refusal)
        elif trial.result().tables:
            worker.admitted = trial.result()
        else:
            if not worker.next_trial:
                _log.warning("Worker %s waits: other tables hold all the cores of its host.", worker.name)
            worker.next_trial = time.monotonic() + _SECONDS_BEFORE_ASKING_AGAIN
        return worker.admitted is not None

    def _require_hope(self) -> None:
        workers = self._workers.values()
        if any(worker.admitted for worker in workers):
            self._idle_since = None
        elif workers and all(worker.refusal for worker in workers):
            raise HostError(f"No worker can take games. {next(iter(workers)).refusal}")
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
            if not workers:
                _log.warning("Waiting for a worker to join the cluster.")
        elif time.monotonic() - self._idle_since > _SECONDS_WITHOUT_WORKERS:
            raise HostError(f"No worker has been ready for {_SECONDS_WITHOUT_WORKERS // 60} minutes.")
