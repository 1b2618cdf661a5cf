"""A log beside the prediction for the model and card that it is taken to be from."""

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.engines.logs import Log
from kvgui.planning import calibration
from kvgui.viewmodels.importing import as_stored


class LogReview:
    def __init__(self, current: Scenario, log: Log, units: Units) -> None:
        self.log, self.units, self._current = log, units, current
        self._named_model = calibration.logged_model(log, current.model)
        self._named_gpu = calibration.logged_gpu(log, current.hardware)
        self.choose(self._named_model or current.model, self._named_gpu or current.hardware.gpu)
        self._guessed_gpu = None if self._named_gpu else calibration.likelier_gpu(self.scenario, log)
        if self._guessed_gpu:
            self.choose(self.scenario.model, self._guessed_gpu)

    def choose(self, model: Model, gpu: Gpu) -> None:
        scenario = self._current if model == self._current.model else as_stored(model, self._current)
        self.scenario = calibration.with_logged_settings(calibration.with_card(scenario, gpu), self.log)
        self.gaps = calibration.gaps(self.scenario, self.log, self.units)
        self.measured: Scenario | None = None
        self._problem = ""
        try:
            self.measured = calibration.with_measurements(self.scenario, self.log)
        except InputError as error:
            self._problem = str(error)

    @property
    def title(self) -> str:
        name = self.log.model_names[0].removesuffix(".gguf") if self.log.model_names else ""
        return " · ".join(filter(None, (self.log.source, name)))

    @property
    def warnings(self) -> list[str]:
        failure = self.log.failure and f"This start-up failed: {self.log.failure}."
        card = "" if calibration.card_problem(self.scenario, self.log) else self._about_card()
        return list(filter(None, (failure, self._about_model(), card, self._problem)))

    @property
    def is_of_this_model(self) -> bool:
        return self._named_model == self.scenario.model

    def _about_model(self) -> str:
        named, chosen, current = self._named_model, self.scenario.model, self._current.model
        if named is None:
            why = "is not in the catalogue" if self.log.model_names else "is not named"
            return (
                f"The log’s model {why}, so the prediction is for {chosen.name}. "
                "If that is another shape, choose the right one or open its config first."
            )
        if chosen != named:
            return f"The log is of {named.name}, but the prediction is for {chosen.name}."
        if named != current:
            return f"The log is of {named.name}, which will replace your {current.name}."
        return ""

    def _about_card(self) -> str:
        gpu, current = self.scenario.hardware.gpu, self._current.hardware.gpu
        if not self.log.used_gpus:
            return ""
        if gpu == self._guessed_gpu:
            return (
                f"The log names no card, and its figures do not suit your {current.short_name}; "
                f"the {gpu.short_name} is a guess from its size."
            )
        if self._named_gpu is None:
            return f"The log names no card; check that it ran on the {gpu.short_name}."
        if gpu != self._named_gpu:
            return f"The log points to the {self._named_gpu.short_name}, not the {gpu.short_name}."
        if gpu != current:
            return f"The log points to the {gpu.short_name}, which will replace your {current.short_name}."
        return ""
