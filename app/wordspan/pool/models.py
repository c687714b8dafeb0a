"""What lives in a worker: every served model, warm."""

from collections.abc import Sequence

from wordspan.bundles.bundle import Bundle
from wordspan.bundles.check import warm_up_jobs
from wordspan.bundles.model import Job, Model, WindowResult


class Models:
    def __init__(self, bundles: Sequence[Bundle], threads: int) -> None:
        self._models = {bundle.name: Model(bundle, threads) for bundle in bundles}
        for model in self._models.values():
            for warm_up in warm_up_jobs(model):
                model.run(warm_up)

    def run(self, job: Job) -> list[WindowResult]:
        return self._models[job.model].run(job)
