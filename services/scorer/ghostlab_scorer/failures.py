"""The ways in which scoring ends with no number."""

from ghostlab_formats.scoring.score_report import ScoreStatus


class NoScoreError(Exception):
    def __init__(self, status: ScoreStatus, detail: str) -> None:
        super().__init__(detail)
        self.status = status
