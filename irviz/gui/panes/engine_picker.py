"""Choosing the compiler."""

from collections.abc import Sequence
from pathlib import Path

from irviz.gui.model.recorder import Recorder
from irviz.gui.model.session import Session
from irviz.gui.panes.pickers import Picker

EMBEDDED = "Embedded MLIR"


class EnginePicker(Picker):
    def __init__(self, session: Session, recorder: Recorder) -> None:
        super().__init__("Engine", 145)
        self._session, self._recorder = session, recorder
        session.recipe_changed.connect(self._refresh)

    def choices(self) -> tuple[Sequence[str], int]:
        return [EMBEDDED], 0

    def choose(self, index: int) -> None:
        self._recorder.use_tool("")

    def _refresh(self) -> None:
        self.show_choice(Path(self._session.recipe.tool).name or EMBEDDED)
