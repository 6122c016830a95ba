"""joblib backends such as a user might register."""

from concurrent.futures import ThreadPoolExecutor

import cloudpickle
from joblib import ParallelBackendBase


class WithoutCallbacks(ParallelBackendBase):
    """Copies each task, as a cluster would. Like Spark's, it gives a result only when it is asked."""

    def __init__(self, **options):
        super().__init__(**options)
        self.calls, self.sizes, self.is_running = 0, [], False

    def effective_n_jobs(self, n_jobs):
        return n_jobs if n_jobs > 0 else 2

    def configure(self, n_jobs=1, parallel=None, **options):
        self.sizes.append(self.effective_n_jobs(n_jobs))
        self._threads, self.is_running = ThreadPoolExecutor(self.sizes[-1]), True
        return self.sizes[-1]

    def terminate(self):
        self._threads.shutdown(wait=False)
        self.is_running = False

    def submit(self, func, callback=None):
        self.calls += 1
        future = self._threads.submit(cloudpickle.loads(cloudpickle.dumps(func)))
        future.add_done_callback(callback)
        return future

    def retrieve_result(self, out, timeout=None):
        return out.result()


class Counting(WithoutCallbacks):
    supports_retrieve_callback = True

    def retrieve_result_callback(self, out):
        return out.result()
