"""What lives in a worker: every served model, warm."""

from collections.abc import Sequence

from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.check import warm_up_jobs
from wordspan.bundles.model import Job, Model, WindowResult
from wordspan.bundles.retime import retime


class Models:
    def __init__(self, bundles: Sequence[Bundle], threads: int) -> None:
        self._models = {bundle.name: Model(bundle, threads) for bundle in bundles}
        for model in self._models.values():
            for warm_up in warm_up_jobs(model):
                model.run(warm_up)

    def run(self, job: Job) -> list[WindowResult]:
        model = self._models[job.model]
        results = model.run(job)
        if model.manifest.is_frame_synchronous:
            return results
        return list(map(self._retimed, job.windows, results))

    def _retimed(self, window: Window, result: WindowResult) -> WindowResult:
        """Attention times words only roughly. The first CTC model with the language does better."""
        for model in self._models.values():
            spec = model.manifest
            if spec.decode.pipeline == "ctc" and result.language in spec.languages:
                return retime(model, window, result, result.language)
        return result
