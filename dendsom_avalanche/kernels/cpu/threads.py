"""Plain Python threads over kernels that release the GIL.

Numba's own pool would start OpenMP, which overrides torch's thread count and aborts forked
`DataLoader` workers.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

_PRODUCTS_PER_THREAD = 1 << 23  # With less work, starting a thread costs more than it saves.


def useful_threads(products: int, threads: int) -> int:
    return min(threads, products // _PRODUCTS_PER_THREAD)


def split_range(items: int, parts: int) -> list[slice]:
    """Split `range(items)` into at most `parts` non-empty slices of about equal length."""
    parts = max(1, min(parts, items))
    return [slice(*ends) for ends in pairwise(-(-items * i // parts) for i in range(parts + 1))]


def run_parallel(
    jobs: Sequence[Callable[[], None]], on_failure: Callable[[], None] = lambda: None
) -> None:
    """Run each job in its own thread. If one raises, `on_failure` must unblock the others."""
    if len(jobs) == 1:
        jobs[0]()
        return

    def run(job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException:
            on_failure()
            raise

    with ThreadPoolExecutor(len(jobs) - 1) as pool:

        def run_all() -> None:
            others = [pool.submit(run, job) for job in jobs[1:]]
            jobs[0]()
            for other in others:
                other.result()

        run(run_all)
